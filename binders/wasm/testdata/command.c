// Copies stdin to a file in the folder argv[1] by way of a rename, tries to leave
// and to change the read-only folder argv[2], and exits with argv[3].
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(holds) if (!(holds)) { perror(#holds); return 99; }

static int entries(DIR *folder) {
  int count = 0;
  while (readdir(folder)) count++;
  return count;
}

int main(int argc, char **argv) {
  CHECK(argc == 4);
  int out = open(argv[1], O_RDONLY | O_DIRECTORY), in = open(argv[2], O_RDONLY | O_DIRECTORY);
  CHECK(mkdirat(out, "made", 0777) == 0);
  FILE *file = fdopen(openat(out, "draft", O_RDWR | O_CREAT | O_TRUNC, 06777), "w+");
  CHECK(file);
  for (int c; (c = getchar()) != EOF;) fputc(c, file);
  CHECK(fseek(file, 1, SEEK_SET) == 0);
  int second = fgetc(file);
  CHECK(fclose(file) == 0);
  CHECK(renameat(out, "draft", out, "made/copy") == 0);
  CHECK(close(openat(out, "brief", O_WRONLY | O_CREAT, 0666)) == 0);
  CHECK(unlinkat(out, "brief", 0) == 0);

  DIR *folder = opendir(argv[1]);
  int listed = entries(folder);
  rewinddir(folder);
  CHECK(entries(folder) == listed);

  CHECK(openat(in, "kept", O_RDONLY) >= 0);
  CHECK(openat(in, "kept", O_RDONLY | O_TRUNC) < 0);
  CHECK(openat(in, "new", O_RDONLY | O_CREAT, 0666) < 0);
  CHECK(openat(in, "escape", O_RDONLY) < 0);
  CHECK(openat(in, "../secret", O_RDONLY) < 0);
  printf("%s %c %d\n", argv[0], second, listed);
  return atoi(argv[3]);
}
