/* The operands of a public call: checking them, and decoding a piece at a time. */
#ifndef STDMM_OPERANDS_H
#define STDMM_OPERANDS_H

#include "model.h"

#define PIECE MAX_LENGTH /* a multiple of every L */

/* Of `codes` and `long_codes`, one is given. */
typedef struct {
    const char *name;
    const uint32_t *codes;
    const uint64_t *long_codes;
    const uint32_t *scale_codes;
} words;

typedef struct {
    words given;
    operand_format form;
    value elements[PIECE], scales[PIECE];
} operand;

/* A status. A model ignores the low bits of a tf32 word, which is otherwise not a code. */
PRIVATE int stdmm_operand_open(operand *x, words given, size_t k, int is_for_model);
/* The elements from index `first` on. They last until the next call. */
PRIVATE line stdmm_operand_piece(operand *x, size_t first, size_t count);

/* Whether the instruction is of the usual kind, which the next function takes. */
PRIVATE int stdmm_is_short(const instruction *keys, const operand_format *a,
                           const operand_format *b);
/* Runs as many instructions as `count` needs, which fit a PIECE. At a special value it leaves the
 * total as it was, and returns 0. */
PRIVATE int stdmm_short_instructions(const unit *u, value *total, const operand *a,
                                     const operand *b, size_t first, size_t count);

#endif
