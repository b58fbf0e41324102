/* Stacks that cannot be followed to their end. Each case calls the probe, and then computes for a
 * while there, so that the sampler meets it too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

int probe(const char* name);

typedef int (*Call)(const char*);
typedef int (*Guest)(Call, const char*);

static clock_t busy_ticks = CLOCKS_PER_SEC / 20;

__attribute__((noinline)) static int visit(const char* name) {
    const int result = probe(name);
    for (const clock_t end = clock() + busy_ticks; clock() < end;) {
    }
    return result;
}

static void from_generated_code(void) {
    /* push %rbp; mov $-1, %rbp; xchg %rdi, %rsi; call *%rsi; pop %rbp; ret */
    static const char code[] = "\x55\x48\xc7\xc5\xff\xff\xff\xff\x48\x87\xfe\xff\xd6\x5d\xc3";
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    ((Guest)page)(visit, "generated");
}

static void on_fiber(void) { visit("fiber"); }

/* Each fiber's stack ends at a page that cannot be read, and is then unmapped. */
static void from_fibers(void) {
    enum { bytes = 64 << 10, page = 4096 };
    for (int i = 0; i < 3; ++i) {
        char* stack =
            mmap(NULL, bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(stack + bytes, page, PROT_NONE);
        ucontext_t back;
        ucontext_t fiber;
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
        fiber.uc_link = &back;
        makecontext(&fiber, on_fiber, 0);
        swapcontext(&back, &fiber);
        munmap(stack, bytes + page);
    }
}

static uint64_t random_state;

static uint64_t next_random(void) {
    return (random_state = random_state * 6364136223846793005U + 1442695040888963407U) >> 33;
}

static int damage_tables(struct dl_phdr_info* library, size_t size, void* path) {
    (void)size;
    for (int i = 0; i < library->dlpi_phnum && strcmp(library->dlpi_name, path) == 0; ++i) {
        if (library->dlpi_phdr[i].p_type != PT_GNU_EH_FRAME) continue;
        enum { table_bytes = 160 }; /* the index, and the tables that follow it */
        unsigned char* tables =
            (unsigned char*)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
        mprotect((void*)((uintptr_t)tables & -4096), 4096, PROT_READ | PROT_WRITE);
        for (int n = 0; n < 4; ++n)
            tables[next_random() % table_bytes] = (unsigned char)next_random();
    }
    return 0;
}

static void from_guest(char* path, const char* name, int is_damaged) {
    void* library = dlopen(path, RTLD_NOW);
    if (library == NULL) exit(2);
    if (is_damaged) dl_iterate_phdr(damage_tables, path);
    ((Guest)dlsym(library, name))(visit, is_damaged ? "damaged" : name);
    dlclose(library);
}

/* hostile LIBRARY_A LIBRARY_B; or, with damaged tables, hostile LIBRARY_A LIBRARY_B SEED. */
int main(int argc, char** argv) {
    if (argc == 4) {
        random_state = strtoull(argv[3], NULL, 10);
        busy_ticks /= 4;
        from_guest(argv[1], "guest_a", 1);
        return 0;
    }
    from_generated_code();
    from_fibers();
    for (int i = 0; i < 2; ++i) {
        from_guest(argv[1], "guest_a", 0);
        from_guest(argv[2], "guest_b", 0);
    }
    return 0;
}
