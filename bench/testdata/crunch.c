// Sieves, sorts and multiplies matrices, and prints a checksum of it all.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIEVE = 1 << 23, ITEMS = 1 << 18, SIDE = 200 };
static uint8_t composite[SIEVE];
static uint32_t items[ITEMS];
static double a[SIDE][SIDE], b[SIDE][SIDE];

static int order(const void *x, const void *y) {
  uint32_t left = *(const uint32_t *)x, right = *(const uint32_t *)y;
  return (left > right) - (left < right);
}

int main(void) {
  uint64_t sum = 1;
  for (int round = 0; round < 4; round++) {
    memset(composite, 0, sizeof composite);
    for (int n = 2; n < SIEVE; n++) {
      if (composite[n]) continue;
      sum += n;
      for (int multiple = 2 * n; multiple < SIEVE; multiple += n) composite[multiple] = 1;
    }
    for (int i = 0; i < ITEMS; i++) items[i] = (sum = sum * 6364136223846793005u + 1) >> 32;
    qsort(items, ITEMS, sizeof *items, order);
    for (int i = 0; i < SIDE * SIDE; i++) a[i / SIDE][i % SIDE] = items[i] % 100;
    for (int i = 0; i < SIDE; i++)
      for (int j = 0; j < SIDE; j++)
        for (int k = 0; k < SIDE; k++) b[i][j] += a[i][k] * a[k][j];
    sum += (uint64_t)b[sum % SIDE][round];
  }
  return printf("%llu\n", (unsigned long long)sum) < 0;
}
