#include <stdio.h>
#include <stdlib.h>

static volatile long long base;

__attribute__((constructor)) static void prepare(void) { base = 1; }

__attribute__((export_name("next"))) long long next(long long n) {
  puts("called");
  fflush(stdout);
  return n + base;
}

__attribute__((export_name("hoard"))) void hoard(void) {
  for (;;) {
    void *volatile block = malloc(1 << 20);
    if (!block) abort();
  }
}
