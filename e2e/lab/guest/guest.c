// A small WASI command: "echo TEXT" prints TEXT, "cat" copies stdin, and all else exits 3.
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  static char buffer[1 << 16];
  if (argc == 3 && strcmp(argv[1], "echo") == 0) return puts(argv[2]) < 0;
  if (argc != 2 || strcmp(argv[1], "cat") != 0) return 3;
  for (size_t n; (n = fread(buffer, 1, sizeof buffer, stdin)) > 0;) {
    if (fwrite(buffer, 1, n, stdout) != n) return 1;
  }
  return ferror(stdin);
}
