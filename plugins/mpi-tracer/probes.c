/* A program with optional MPI tests a weak reference to MPI_Init, or asks dlsym for it. The shim
 * must answer "absent" while there is no MPI, and still stand in front of one that is loaded later.
 *
 * So in a process that starts without MPI, the constructor edits the shim's own symbol table:
 * - Each export becomes an indirect function. The loader then asks keel_mpi_resolve whenever it
 *   binds a reference, and by that time an MPI that the referring library needs is loaded.
 * - Each gets a hidden version, which references still match but dlsym does not. dlsym then fails
 *   with its usual error; a resolver's NULL would leave dlerror() empty, which crashes ctypes.
 *   The versions are shown again once MPI is seen.
 * A function that the process's MPI lacks, as one of version 3 lacks MPI_Send_c, is hidden
 * likewise. It also clears the weak references that were bound before it ran.
 *
 * The exports cannot be indirect from the start. The loader relocates a preloaded library after the
 * program's libraries, and prints a complaint for each reference that reaches it before then. */
#define _GNU_SOURCE
#include "probes.h"

#include <keel/weak_references.h>

/* The lowest index of a version is the only one that glibc matches to a reference without any. */
enum { NO_VERSION = 1, HIDDEN_FIRST_VERSION = 0x8002 };

static keel_library shim;
static uintptr_t tables_end;
static bool mpi_was_seen;

static bool is_defined_elsewhere(const char* name) {
    return keel_find_function(name, &shim).function != NULL;
}

/* The shim is linked so that its first segment has its tables, and no code. */
static bool protect_tables(int protection) {
    return keel_protect(shim.begin, tables_end, protection);
}

/* The index of one of the shim's own exports; loaded.h describes the table. */
static uint32_t index_of(const char* name) {
    const uint32_t* table = shim.gnu_hash;
    uint32_t hash = 5381;
    for (const char* c = name; *c != '\0'; ++c) hash = hash * 33 + (unsigned char)*c;
    const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    uint32_t index = buckets[hash % table[0]];
    while (strcmp(shim.names + shim.symbols[index].st_name, name) != 0) ++index;
    return index;
}

static void hide(const char* name, keel_mpi_resolver resolver) {
    const uint32_t index = index_of(name);
    ElfW(Sym)* symbol = (ElfW(Sym)*)&shim.symbols[index];
    symbol->st_value = (uintptr_t)resolver - shim.base;
    symbol->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
    ((ElfW(Half)*)shim.versions)[index] = HIDDEN_FIRST_VERSION;
}

static void hide_if_absent(const char* name, keel_mpi_resolver resolver) {
    if (!is_defined_elsewhere(name)) hide(name, resolver);
}

/* Other threads may be looking the symbol up, so this makes one store. */
static void show(const char* name, keel_mpi_resolver resolver) {
    (void)resolver;
    if (!is_defined_elsewhere(name)) return;
    __atomic_store_n((ElfW(Half)*)&shim.versions[index_of(name)], NO_VERSION, __ATOMIC_RELAXED);
}

static void edit_exports(keel_mpi_visitor edit) {
    const int program_errno = errno;
    if (protect_tables(PROT_READ | PROT_WRITE)) {
        keel_mpi_each_export(edit);
        protect_tables(PROT_READ);
    }
    errno = program_errno;
}

void* keel_mpi_resolve(const char* name, void* wrapper) {
    if (!is_defined_elsewhere(name)) return NULL;
    if (__atomic_load_n(&mpi_was_seen, __ATOMIC_RELAXED)) return wrapper;
    /* Else it is a solver's stand-in. */
    if (is_defined_elsewhere("PMPI_Init") &&
        !__atomic_exchange_n(&mpi_was_seen, true, __ATOMIC_RELAXED))
        edit_exports(show);
    return wrapper;
}

static int find_shim(struct dl_phdr_info* object, size_t size, void* unused) {
    (void)size, (void)unused;
    shim = keel_library_of(object);
    if (!keel_library_holds(&shim, &shim)) return 0;
    const ElfW(Phdr)* first = object->dlpi_phdr;
    while (first->p_type != PT_LOAD) ++first;
    if (first->p_flags == PF_R) tables_end = shim.begin + first->p_memsz;
    return 1;
}

__attribute__((constructor)) static void hide_what_is_absent(void) {
    const bool came_with_program = is_defined_elsewhere("PMPI_Init");
    const int program_errno = errno;
    dl_iterate_phdr(find_shim, NULL);
    keel_clear_weak_references(&shim);
    /* A tool such as patchelf may have moved the tables. */
    if ((uintptr_t)shim.symbols < tables_end && (uintptr_t)shim.versions < tables_end)
        edit_exports(came_with_program ? hide_if_absent : hide);
    errno = program_errno;
}
