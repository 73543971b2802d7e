# Marks its start and its end in /marks/NAME, and waits between them while NAME.hold exists.
set -e
echo -n s >>"/marks/$1"
while [ -e "/marks/$1.hold" ]; do busybox usleep 2000; done
echo -n e >>"/marks/$1"
