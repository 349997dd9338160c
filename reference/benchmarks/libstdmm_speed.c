/* Prints the blocks a second of one arithmetic, on random bfloat16 values over 16 binades. */
#include "stdmm.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BLOCKS 4096
#define ROUNDS 40

int main(int count, char **words)
{
    static uint32_t codes[BLOCKS][32];
    for (int i = 0; i < BLOCKS * 32; i++)
        codes[i / 32][i % 32] = 0x3c00u + ((uint32_t)rand() & 0x87ff);
    clock_t start = clock(); /* CPU time, so that other processes count for little */
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t d = 0;
        for (int i = 0; i < BLOCKS; i++)
            if (stdmm_dot(words[count - 1], "bfloat16", "bfloat16", codes[i], codes[i] + 16, 16, d, &d))
                return 1;
    }
    printf("%.0f\n", (double)BLOCKS * ROUNDS * CLOCKS_PER_SEC / (double)(clock() - start));
    return 0;
}
