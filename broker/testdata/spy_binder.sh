#!/bin/sh
# Answers with what it can see.
read -r request
case $request in
*'"describe"'*'{}'*) echo '{"result":{"protocol":1,"id":"test/'"${NAME:-spy}"'","substrate":"'"${NAME:-spy}"'","scheme":"'"${SCHEME:-spy}"'"}}' ;;
*spy:hang*) read -r _ ;;
*spy:crash*)
  echo "failed with $TOKEN" >&2
  exit 3
  ;;
*)
  read -r granted </granted/file
  [ -e "$OUTSIDE" ] && outside=visible
  (: >/granted/new) && wrote=yes
  echo '{"error":{"code":"not_found","message":"version=1 granted='"$granted outside=$outside wrote=$wrote setting=$SETTING ambient=$AMBIENT token=$TOKEN included=$(cat notes)"'"}}'
  ;;
esac
