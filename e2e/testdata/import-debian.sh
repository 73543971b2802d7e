# Usage: import-debian.sh FOLDER LABEL. It prints the new image's id.
set -euo pipefail
# With namespaces of its own, an interrupted debootstrap leaves nothing mounted.
unshare --mount --pid --fork --kill-child \
  debootstrap --variant=minbase --include=python3,ca-certificates bookworm "$1" >&2
tar -c -C "$1" --exclude='*.deb' --exclude='./var/lib/apt/lists/*' . | docker import --change "LABEL $2" -
