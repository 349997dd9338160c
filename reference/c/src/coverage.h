/* The counters behind the suite's functional bins, for one unit class. */
#ifndef STDMM_COVERAGE_H
#define STDMM_COVERAGE_H

#include "operands.h"

#define MAX_FORMATS 3
#define MAX_LANES 32
#define MAX_KINDS 32
#define MAX_SIGNIFICANDS 1024
#define MAX_BINS 12000

typedef struct {
    char name[16];
    int is_mixed;
    char formats[MAX_FORMATS][12]; /* those that it lacks are empty */
} unit_class;

/* The codes from `first` to `last`, of which only the bits in `mask` count. */
typedef struct {
    char name[32];
    uint32_t mask, first, last;
} code_kind;

typedef struct {
    uint64_t samples;
    /* The significands of b that each of a has met, their number, and whether that is all. */
    uint8_t met[MAX_SIGNIFICANDS][MAX_SIGNIFICANDS / 8];
    int met_count[MAX_SIGNIFICANDS];
    uint64_t has_met_all[MAX_SIGNIFICANDS];
} format_pair;

typedef struct {
    const char *group;
    char name[72];
    const uint64_t *count;
} bin;

struct stdmm_coverage {
    const unit_class *of;
    int format_count, lanes, is_integer;
    operand_format forms[MAX_FORMATS];
    int kind_count[MAX_FORMATS];
    code_kind kinds[MAX_FORMATS][MAX_KINDS];
    format_pair pairs[MAX_FORMATS][MAX_FORMATS];
    uint64_t codes[MAX_FORMATS][2][MAX_KINDS][MAX_LANES];
    uint64_t largest[MAX_LANES][MAX_LANES], cancelling[MAX_LANES][MAX_LANES];
    uint64_t infinite[MAX_LANES][MAX_LANES][2][2];
    uint64_t ties[64][96], depths[64], carries[2][32][33], wrapping[2];
    int bin_count;
    bin bins[MAX_BINS];
};

static inline int significand_count(const format *f)
{
    return f->roles & INTEGER ? 1 << f->bits : 1 << (f->precision - 1);
}

#endif
