/* The test data, and one work-item's share of reading or writing it. This is both OpenCL C and
 * C++, so that the GPU and the host that checks it cannot disagree. */
#ifndef KEEL_BANDWIDTH_PATTERN_H
#define KEEL_BANDWIDTH_PATTERN_H

#ifdef __OPENCL_C_VERSION__
#define KEEL_GLOBAL global
#else
#define KEEL_GLOBAL
#endif

typedef unsigned long PatternWord; /* 64 bits in both languages */

/* The widest load or store that one work-item can issue. */
typedef PatternWord PatternPair __attribute__((vector_size(16)));

enum { pattern_group_size = 256 };

typedef struct KernelArguments {
    KEEL_GLOBAL PatternPair* data;
    KEEL_GLOBAL PatternWord* sums; /* the read kernel's result: one for each work-group */
    PatternWord pairs;
    PatternWord items; /* in the whole grid */
    PatternWord seed;
} KernelArguments;

/* No two words of a buffer are equal, so a misplaced block shows; nor is a word equal to the one
 * that another seed left in its place, so a copy that moved nothing shows. */
static inline PatternWord pattern_word(PatternWord seed, PatternWord index) {
    return seed + index * 0x9e3779b97f4a7c15UL;
}

/* Neighbouring work-items touch neighbouring addresses, which the GPU merges into wide accesses. */
static inline PatternWord pattern_read(KernelArguments arguments, PatternWord item) {
    PatternPair sum = {0, 0};
    for (PatternWord i = item; i < arguments.pairs; i += arguments.items) sum += arguments.data[i];
    return sum[0] + sum[1];
}

static inline void pattern_write(KernelArguments arguments, PatternWord item) {
    for (PatternWord i = item; i < arguments.pairs; i += arguments.items) {
        const PatternPair pair = {pattern_word(arguments.seed, 2 * i),
                                  pattern_word(arguments.seed, 2 * i + 1)};
        arguments.data[i] = pair;
    }
}

#endif
