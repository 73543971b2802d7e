// What marker.sh does, as a WASI command.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  char path[256], hold[256];
  if (argc != 2) return 2;
  snprintf(path, sizeof path, "/marks/%s", argv[1]);
  snprintf(hold, sizeof hold, "/marks/%s.hold", argv[1]);
  int marks = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (write(marks, "s", 1) != 1) return 1;
  while (access(hold, F_OK) == 0) usleep(2000);
  return write(marks, "e", 1) != 1;
}
