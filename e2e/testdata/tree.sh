# Lists the file tree: each name with its type, mode and link target, then each file's digest.
# It leaves out what a container's runtime supplies.
set -e
each() {
  find / -mindepth 1 -regextype posix-extended \
    -regex '/(proc|sys|dev|\.dockerenv|etc/(hosts|hostname|resolv\.conf|mtab))' -prune -o "$@"
}
each -printf '%p %y %m %l\n'
each -type f -size +0 -exec sha256sum {} +
