# Comes before the commands of the page that $PAGE names, and makes what they take for granted.
set -e -o pipefail
trap 'jobs -p | xargs -r kill; wait' EXIT

# ended LINE STATUS EXPECTED
ended() { (($2 == $3)) || { echo "$PAGE:$1 exited with $2, not $3" >&2 && exit 1; }; }

await_server() { curl -fsS --retry 30 --retry-delay 1 --retry-connrefused "http://$ADDRESS/readyz"; }

newest_id() { cap "$1" list --output ndjson --fields id | awk -F '"' 'NR == 1 { print $4 }'; }

standing_approval() {
  cap run text/slugify --input '{"text":"a"}' --env A=b --actor other >&2 || true
  cap approve "$(newest_id receipts)" --standing 1h >&2
  newest_id approvals
}

exported() { cap receipts export --out "$1" >&2 && echo "$1"; }

case $PAGE in
README.md) mkdir examples && cp "$FILES/slugify_async.py" examples ;;
docs/abilities.md) cp -r "$FILES/report" my-ability && openssl genpkey -algorithm ed25519 -out private.pem ;;
docs/conformance.md) cap binders new hello && cd hello ;;
docs/policy.md) mkdir data ;;
docs/provenance.md) cp "$CAP_TRUSTED_ROOT" trusted_root.json ;;
docs/receipts.md) cap receipts key >east.pub && CAP_HOME=$PWD/west cap receipts key >west.pub ;;
docs/scaling.md) cap receipts key >keys && cap receipts checkpoint >checkpoints && exported cap-0.bundle ;;
docs/wasm.md) mkdir data && cp "$FILES"/*.wasm . ;;
docs/workflows.md) sed -n '/^````markdown/,/^````$/{/^````/!p}' "$FILES/workflows.md" >note.md ;;
esac >&2
set +e
