// Simulates stuck-at faults on 512 patterns at a time. The caller defines CELLS, a case a cell.
//
// A stem is a net that is an output, or has other than one reader. A fault reaches its stem along
// one path, so all the faults behind a stem share one simulation of that stem's flip.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 8, PINS = 4 };
typedef uint64_t Bits __attribute__((vector_size(8 * WORDS), aligned(8)));

typedef struct {
    int32_t cell, inputs[PINS], stem, is_output, first_reader, end_reader;
} Gate;
typedef struct { int32_t gate, pin; } Pin;
typedef struct { int32_t gate, pin, value; } Fault;  // pin -1 is the gate's output

typedef struct {
    const Gate *gates;
    const Pin *readers;
    Bits *value, *saved, *path;  // path: where flipping a net flips its stem
    int32_t *changed;
    uint64_t *pending;
    uint8_t *disturbed;
} State;

static const Bits NONE;

static inline int any(Bits x) {
    uint64_t found = 0;
    for (int i = 0; i < WORDS; i++) found |= x[i];
    return found != 0;
}

static inline Bits evaluate(const State *s, int gate, int flipped_pin) {
    const int32_t *inputs = s->gates[gate].inputs;
#define READ(pin) (pin == flipped_pin ? ~s->value[inputs[pin]] : s->value[inputs[pin]])
#define A READ(0)
#define B READ(1)
#define C READ(2)
#define D READ(3)
    switch (s->gates[gate].cell) { CELLS }
    abort();
}

// The patterns in which flipping this pin flips its gate's stem.
static inline Bits through(const State *s, int gate, int pin) {
    return (evaluate(s, gate, pin) ^ s->value[gate]) & s->path[gate];
}

static inline Bits reaching(const State *s, Fault x) {
    const Bits right = s->value[x.pin < 0 ? x.gate : s->gates[x.gate].inputs[x.pin]];
    return (x.value ? ~right : right) & (x.pin < 0 ? s->path[x.gate] : through(s, x.gate, x.pin));
}

// Of these patterns, those in which flipping the stem changes an output.
static Bits observed(State *s, int stem, Bits patterns) {
    Bits seen = NONE;
    int count = 0, last = stem / 64;
    s->pending[last] = 1ull << stem % 64;
    for (int word = last; word <= last; word++)
        while (s->pending[word]) {
            const int net = word * 64 + __builtin_ctzll(s->pending[word]);
            const Gate *gate = &s->gates[net];
            s->pending[word] &= s->pending[word] - 1;
            const Bits flips = net == stem ? patterns : evaluate(s, net, -1) ^ s->value[net];
            if (!any(flips)) continue;
            s->saved[count] = flips, s->changed[count++] = net, s->value[net] ^= flips;
            s->disturbed[net] = 1;
            if (gate->is_output) seen |= flips;
            for (int i = gate->first_reader; i < gate->end_reader; i++) {
                const int reader = s->readers[i].gate;
                s->pending[reader / 64] |= 1ull << reader % 64;
                if (reader / 64 > last) last = reader / 64;
            }
        }
    while (count--) s->value[s->changed[count]] ^= s->saved[count];
    return seen;
}

// `faults` are in the order of their stems. `first` gets the first pattern that shows each, and
// stays negative if none does. `disturbed` marks each net that a fault changes, from its stem on.
// Returns 0, or -1 if memory runs out.
int simulate(const Gate *gates, int64_t size, const Pin *readers, const Fault *faults,
             int64_t count, const Bits *patterns, int64_t ports, int64_t batches,
             const int32_t *outputs, int64_t width, Bits *results, int64_t *first,
             uint8_t *disturbed) {
    Bits *room = malloc(3 * size * sizeof(Bits));
    State s = {gates, readers, room, room + size, room + 2 * size,
               malloc(size * sizeof(int32_t)), calloc(size / 64 + 1, 8), disturbed};
    const int ready = room && s.changed && s.pending;
    for (int64_t batch = 0; ready && batch < batches; batch++) {
        memcpy(s.value, patterns + batch * ports, ports * sizeof(Bits));
        for (int net = ports; net < size; net++) s.value[net] = evaluate(&s, net, -1);
        for (int i = 0; i < width; i++) results[batch * width + i] = s.value[outputs[i]];
        for (int net = size - 1; net >= 0; net--) {
            const Pin *reader = &readers[gates[net].first_reader];
            s.path[net] = gates[net].stem == net ? ~NONE : through(&s, reader->gate, reader->pin);
        }
        for (int64_t start = 0, end = 0; start < count; start = end) {
            const int stem = gates[faults[start].gate].stem;
            Bits seen = NONE;
            for (; end < count && gates[faults[end].gate].stem == stem; end++)
                if (first[end] < 0) seen |= reaching(&s, faults[end]);
            if (!any(seen) || !any(seen = observed(&s, stem, seen))) continue;
            for (int64_t i = start; i < end; i++) {
                const Bits shown = first[i] < 0 ? seen & reaching(&s, faults[i]) : NONE;
                for (int word = WORDS - 1; word >= 0; word--)
                    if (shown[word])
                        first[i] = (batch * WORDS + word) * 64 + __builtin_ctzll(shown[word]);
            }
        }
    }
    free(room), free(s.changed), free(s.pending);
    return ready ? 0 : -1;
}
