/* What translated PTX runs on. An address is (allocation << 40) + offset, so each can be checked. */
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char *data; uint64_t size; } Allocation;

enum { LOCAL = 1, CONSTANT = 2, OFFSET_BITS = 40 };
enum { BAD_ADDRESS = 1, DIVISION_BY_ZERO = 2, TRAP = 3, RACE = 4 };
enum { READ = 1, ATOMIC = 2, WRITE = 4 };
#define POISON 0xA5A5A5A5A5A5A5A5ull

static Allocation *allocations;
static uint64_t allocation_count, *fault;
static jmp_buf escape;

static __attribute__((noreturn, noinline)) void fail(uint64_t kind, uint64_t detail) {
    fault[0] = kind, fault[1] = detail;
    longjmp(escape, 1);
}

/* What this launch did to a byte: the kinds of access, and by which thread (from 1), or by SEVERAL. */
typedef struct { uint32_t kinds : 3, thread : 29; } Use;
enum { SEVERAL = (1 << 29) - 1 };
static Use **uses;
static uint32_t current_thread;

/* Threads may share a byte only if all of them just read it, or all just use atomics on it. */
static void note_access(uint64_t address, uint64_t index, uint64_t offset, uint64_t size, int kind) {
    if (!uses[index]) uses[index] = calloc(allocations[index].size, sizeof(Use));
    for (Use *use = uses[index] + offset; size--; use++) {
        int kinds = use->kinds | kind;
        uint32_t thread = use->thread && use->thread != current_thread ? SEVERAL : current_thread;
        if (thread == SEVERAL && kinds != READ && kinds != ATOMIC) fail(RACE, address);
        *use = (Use){kinds, thread};
    }
}

static __attribute__((noinline)) void *checked(uint64_t address, uint64_t size, int kind) {
    uint64_t index = address >> OFFSET_BITS, offset = address & ((1ull << OFFSET_BITS) - 1);
    if (index >= allocation_count || offset + size > allocations[index].size || offset % size)
        fail(BAD_ADDRESS, address);
    if (index > CONSTANT) note_access(address, index, offset, size, kind);
    return allocations[index].data + offset;
}

#define DIVISOR(x) ((x) ? (x) : (fail(DIVISION_BY_ZERO, 0), (x)))

static inline float as_f32(uint32_t bits) { float x; memcpy(&x, &bits, 4); return x; }
static inline double as_f64(uint64_t bits) { double x; memcpy(&x, &bits, 8); return x; }
static inline uint32_t from_f32(float x) { uint32_t bits; memcpy(&bits, &x, 4); return bits; }
static inline uint64_t from_f64(double x) { uint64_t bits; memcpy(&bits, &x, 8); return bits; }

/* Unlike C, PTX saturates a float that does not fit the integer, and turns NaN into 0. */
static inline __int128 saturated(double x, __int128 low, __int128 high) {
    return x != x ? 0 : x <= (double)low ? low : x >= (double)high ? high : (__int128)x;
}

static inline uint32_t permuted(uint64_t bytes, uint32_t selectors) {
    uint32_t result = 0;
    for (int i = 0; i < 4; i++) {
        uint32_t selector = selectors >> 4 * i, byte = bytes >> 8 * (selector & 7) & 255;
        result |= (selector & 8 ? (byte & 128 ? 255 : 0) : byte) << 8 * i;
    }
    return result;
}

static void kernel(const uint64_t *parameters, uint32_t nctaid, uint32_t ntid, uint32_t ctaid, uint32_t tid);
static char local_memory[LOCAL_BYTES + 1] __attribute__((aligned(16)));
static char constant_memory[] __attribute__((aligned(16))) = {CONSTANT_BYTES};

void launch(const uint64_t *parameters, uint64_t blocks, uint64_t block, uint64_t reverse,
            Allocation *table, uint64_t table_size, uint64_t *fault_report) {
    allocations = table, allocation_count = table_size, fault = fault_report;
    table[LOCAL] = (Allocation){local_memory, LOCAL_BYTES};
    table[CONSTANT] = (Allocation){constant_memory, sizeof constant_memory};
    uses = calloc(table_size, sizeof *uses);
    if (!setjmp(escape))
        for (uint64_t i = 0; i < blocks * block; i++) {
            uint64_t thread = reverse ? blocks * block - 1 - i : i;
            current_thread = thread + 1;
            memset(local_memory, POISON & 255, LOCAL_BYTES);
            kernel(parameters, blocks, block, thread / block, thread % block);
        }
    for (uint64_t index = 0; index < table_size; index++) free(uses[index]);
    free(uses);
}
