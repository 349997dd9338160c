/* Version 1 of the line protocol, on the standard streams. This file is C99, and C++ too.
 *
 *     by pipe:  stdmm run --target exec:./program
 *     offline:  ./program < cases.txt > results.txt
 */
#include "stdmm_harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WORD 160
#define MAX_ENTRIES ((uint64_t)1 << 28)
#define MAX_ACCEPTED 1024

static char word[MAX_WORD + 1];
static int failed;

static void stop(const char *reason)
{
    fprintf(stderr, "stdmm harness: %s (at '%s')\n", reason, word);
    exit(2);
}

int stdmm_is(const char *text, const char *name)
{
    return text && !strcmp(text, name);
}

const char *stdmm_error(const char *reason)
{
    failed = 1;
    return reason ? reason : "";
}

/* ---- Memory ---- */

typedef struct allocation {
    struct allocation *next;
    void *memory;
} allocation;

static allocation *allocations;

void *stdmm_allocate(size_t count, size_t size)
{
    allocation *made = (allocation *)malloc(sizeof *made);
    if (!made || !(made->memory = calloc(count ? count : 1, size)))
        stop("out of memory");
    made->next = allocations;
    allocations = made;
    return made->memory;
}

static void free_allocations(void)
{
    while (allocations) {
        allocation *first = allocations;
        allocations = first->next;
        free(first->memory);
        free(first);
    }
}

/* ---- Words ---- */

/* fgets, unlike fread, returns at the end of a line, and so never waits for the next question. */
static int next_byte(void)
{
    static char buffer[1 << 16];
    static const char *next = buffer;
    while (!*next) {
        if (!fgets(buffer, sizeof buffer, stdin))
            return EOF;
        next = buffer;
    }
    return (unsigned char)*next++;
}

/* Reads into `word`. It is 0 at the end of the input. */
static int next_word(void)
{
    size_t length = 0;
    int byte = next_byte();
    while (byte != EOF && byte <= ' ')
        byte = next_byte();
    for (; byte > ' ' && length < MAX_WORD; byte = next_byte())
        word[length++] = (char)byte;
    word[length] = '\0';
    if (byte > ' ')
        stop("a word is too long: give it cases.txt from stdmm export");
    return length > 0;
}

static const char *read_word(void)
{
    if (!next_word())
        stop("the input ends inside a case: copy it again");
    return word;
}

static const char *read_text(void)
{
    return strcpy((char *)stdmm_allocate(strlen(read_word()) + 1, 1), word);
}

static uint64_t to_number(const char *next, unsigned base)
{
    uint64_t number = 0;
    if (strlen(next) > (base == 16 ? 16u : 19u))
        stop("a number is too long");
    for (; *next; next++) {
        unsigned decimal = (unsigned)(*next - '0'), letter = (unsigned)((*next | 32) - 'a');
        unsigned digit = decimal < 10 ? decimal : letter < 6 ? letter + 10 : base;
        if (digit >= base)
            stop("expected a number");
        number = number * base + digit;
    }
    return number;
}

static uint64_t read_number(unsigned base)
{
    return to_number(read_word(), base);
}

/* ---- Questions ---- */

/* An attribute, an input or an output. Each list is in the order of the question's lines. */
typedef struct entry {
    struct entry *next;
    const char *name, *text;
    stdmm_tensor *tensor;
} entry;

typedef struct {
    stdmm_request request; /* first, so that its address is the question's */
    const char *tag, *unknown;
    entry *attributes, *inputs, *outputs;
} question;

static const char *accepted[MAX_ACCEPTED + 1];

/* The name's place in a list that ends with NULL, or else the place of that end. */
static size_t place_of(const char *name, const char *const *names)
{
    size_t place = 0;
    while (names[place] && !stdmm_is(name, names[place]))
        place++;
    return place;
}

void stdmm_accept(const char *name)
{
    size_t place = place_of(name, accepted);
    if (place == MAX_ACCEPTED)
        stop("more than 1024 names are accepted");
    accepted[place] = name;
}

static void require_accepted(question *q, const char *name)
{
    if (!accepted[place_of(name, accepted)])
        q->unknown = name;
}

static entry *read_entry(entry **list)
{
    while (*list)
        list = &(*list)->next;
    *list = (entry *)stdmm_allocate(1, sizeof **list);
    (*list)->name = read_text();
    return *list;
}

static const entry *find(const entry *list, const char *name)
{
    static const entry none = {NULL, NULL, NULL, NULL};
    while (list && !stdmm_is(name, list->name))
        list = list->next;
    return list ? list : &none;
}

const char *stdmm_attribute(const stdmm_request *request, const char *name)
{
    return find(((const question *)request)->attributes, name)->text;
}

const stdmm_tensor *stdmm_input(const stdmm_request *request, const char *name)
{
    return find(((const question *)request)->inputs, name)->tensor;
}

const stdmm_tensor *stdmm_output(const stdmm_request *request, const char *name)
{
    return find(((const question *)request)->outputs, name)->tensor;
}

static void read_attribute(question *q)
{
    stdmm_request *r = &q->request;
    entry *made = read_entry(&q->attributes);
    const char *name = made->name, *text = made->text = read_text();
    if (stdmm_is(name, "profile")) r->profile = text;
    else if (stdmm_is(name, "rounding")) r->rounding = text;
    else if (stdmm_is(name, "a_scaled")) r->a_scaled = text;
    else if (stdmm_is(name, "b_scaled")) r->b_scaled = text;
    else if (stdmm_is(name, "scaled")) r->scaled = text;
    else if (stdmm_is(name, "scale_rule")) r->scale_rule = text;
    else if (stdmm_is(name, "accumulator")) r->accumulator = text;
    else if (stdmm_is(name, "saturate")) r->saturate = stdmm_is(text, "true");
    else if (stdmm_is(name, "split")) r->split = to_number(text, 10);
    else if (stdmm_is(name, "random_width")) r->random_width = to_number(text, 10);
    else if (stdmm_is(name, "offset")) r->offset = to_number(text, 10);
    else if (!stdmm_is(name, "out_format")) /* which d has too */
        require_accepted(q, name);
}

/* NAME FORMAT ROWS COLUMNS, into the request's field with that name, if it has one. */
static stdmm_tensor *read_shape(question *q, entry **list, const char *const *names,
                                stdmm_tensor *const *fields)
{
    entry *made = read_entry(list);
    size_t place = place_of(made->name, names);
    stdmm_tensor *tensor;
    uint64_t rows, columns;
    if (!names[place])
        require_accepted(q, made->name);
    tensor = names[place] ? fields[place] : (stdmm_tensor *)stdmm_allocate(1, sizeof *tensor);
    made->tensor = tensor;
    tensor->format = read_text();
    rows = read_number(10);
    columns = read_number(10);
    if (rows > MAX_ENTRIES || columns > MAX_ENTRIES || rows * columns > MAX_ENTRIES)
        stop("a tensor has more than 2^28 entries");
    tensor->rows = (size_t)rows;
    tensor->columns = (size_t)columns;
    tensor->codes = (uint64_t *)stdmm_allocate(tensor->rows * tensor->columns, sizeof(uint64_t));
    return tensor;
}

static void read_packed(stdmm_tensor *t, int axis)
{
    size_t rows = axis ? t->rows : (t->rows + 1) / 2;
    size_t columns = axis ? (t->columns + 1) / 2 : t->columns;
    size_t i, j;
    uint8_t *bytes = (uint8_t *)stdmm_allocate(rows * columns, 1);
    if (read_number(10) != rows * columns)
        stop("the count does not fit the shape");
    for (i = 0; i < rows * columns; i++)
        bytes[i] = (uint8_t)read_number(16);
    for (i = 0; i < t->rows; i++)
        for (j = 0; j < t->columns; j++) {
            uint8_t byte = axis ? bytes[i * columns + j / 2] : bytes[i / 2 * columns + j];
            t->codes[i * t->columns + j] = (axis ? j : i) % 2 ? byte >> 4 : byte & 15;
        }
    t->packed = bytes;
    t->packed_axis = axis;
}

static void read_input(question *q)
{
    static const char *const names[] = {
        "a", "b", "c", "alpha", "beta", "bias", "a_scales", "b_scales",
        "a_tensor_scale", "b_tensor_scale", "x", "random", "tensor_scale",
        "p", "v", "p_tensor_scale", "v_tensor_scale", NULL};
    stdmm_request *r = &q->request;
    stdmm_tensor *const fields[] = {
        &r->a, &r->b, &r->c, &r->alpha, &r->beta, &r->bias, &r->a_scales, &r->b_scales,
        &r->a_tensor_scale, &r->b_tensor_scale, &r->x, &r->random, &r->tensor_scale,
        &r->p, &r->v, &r->p_tensor_scale, &r->v_tensor_scale};
    stdmm_tensor *t = read_shape(q, &q->inputs, names, fields);
    size_t i;
    read_word();
    if (stdmm_is(word, "packed-0") || stdmm_is(word, "packed-1")) {
        read_packed(t, stdmm_is(word, "packed-1"));
        return;
    }
    if (!stdmm_is(word, "codes") || read_number(10) != t->rows * t->columns)
        stop("expected a packing, and a count that fits the shape");
    for (i = 0; i < t->rows * t->columns; i++)
        t->codes[i] = read_number(16);
}

static void read_output(question *q)
{
    static const char *const names[] = {"d", "elements", "scales", "tensor_scale", NULL};
    stdmm_request *r = &q->request;
    stdmm_tensor *const fields[] = {&r->d, &r->elements, &r->scales, &r->out_tensor_scale};
    read_shape(q, &q->outputs, names, fields);
}

static void read_question(question *q)
{
    static const char *const operations[] = {
        "matmul", "convert", "quantize", "causal_matmul", NULL};
    memset(q, 0, sizeof *q);
    if (!stdmm_is(word, "case"))
        stop("expected 'case'");
    q->tag = read_text();
    q->request.operation = read_text();
    if (!operations[place_of(q->request.operation, operations)])
        require_accepted(q, q->request.operation);
    while (!stdmm_is(read_word(), "end")) {
        if (stdmm_is(word, "attribute")) read_attribute(q);
        else if (stdmm_is(word, "input")) read_input(q);
        else if (stdmm_is(word, "output")) read_output(q);
        else stop("expected 'attribute', 'input', 'output' or 'end'");
    }
}

/* ---- Answers ---- */

static void write_answer(const question *q)
{
    const char *reason;
    const entry *output;
    size_t i;
    if (q->unknown) {
        printf("unsupported %s the harness does not know %s\n", q->tag, q->unknown);
        return;
    }
    failed = 0;
    reason = stdmm_answer(&q->request);
    if (reason) {
        printf("%s %s %.*s\n", failed ? "error" : "unsupported", q->tag,
               (int)strcspn(reason, "\r\n"), reason);
        return;
    }
    printf("result %s", q->tag);
    for (output = q->outputs; output; output = output->next)
        for (i = 0; i < output->tensor->rows * output->tensor->columns; i++)
            printf(" %llx", (unsigned long long)output->tensor->codes[i]);
    putchar('\n');
}

static void flush(void)
{
    if (fflush(stdout) || ferror(stdout))
        stop("cannot write the results");
}

int main(void)
{
    question q;
    if (!next_word() || !(stdmm_is(word, "stdmm") || stdmm_is(word, "\xef\xbb\xbfstdmm")))
        stop("expected 'stdmm 1' on standard input: give it cases.txt from stdmm export");
    if (!stdmm_is(read_word(), "1"))
        stop("this harness speaks version 1 of the protocol: use the one in the bundle");
    printf("stdmm 1\n%sready\n", stdmm_handshake());
    flush();
    while (next_word()) {
        read_question(&q);
        write_answer(&q);
        flush();
        free_allocations();
    }
    return 0;
}
