/* Finds functions in the libraries that the process has loaded, for shims and their plugins.
 * Include this header first, or define _GNU_SOURCE. Any thread may call these functions. New in
 * interface 1.2.
 *
 * dlsym cannot do this job. RTLD_NEXT misses libraries that were loaded with RTLD_LOCAL, which is
 * how Python loads all of them. Opening each library to get a handle can run its constructors in
 * the wrong order. */
#ifndef KEEL_LOADED_H
#define KEEL_LOADED_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

/* NOLINTBEGIN(modernize-*): this is C */

/* A loaded library, or the program itself. The pointers lead into memory that the loader owns, and
 * are valid while the library stays loaded. */
typedef struct keel_library {
    const char* path; /* empty for the program */
    uintptr_t base;
    uintptr_t begin, end; /* the range of addresses that its segments cover */
    const ElfW(Sym) * symbols;
    const char* names;
    const ElfW(Half) * versions;
    const uint32_t* gnu_hash;
    const uint32_t* hash;
    const ElfW(Dyn) * dynamic;
} keel_library;

/* Describes the library that dl_iterate_phdr has passed to its callback. */
static inline keel_library keel_library_of(const struct dl_phdr_info* info) {
    keel_library library = {
        info->dlpi_name, info->dlpi_addr, UINTPTR_MAX, 0, NULL, NULL, NULL, NULL, NULL, NULL};
    for (int i = 0; i < info->dlpi_phnum; ++i) {
        const ElfW(Phdr)* segment = &info->dlpi_phdr[i];
        const uintptr_t begin = library.base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) library.dynamic = (const ElfW(Dyn)*)begin;
        if (segment->p_type != PT_LOAD) continue;
        if (begin < library.begin) library.begin = begin;
        if (begin + segment->p_memsz > library.end) library.end = begin + segment->p_memsz;
    }
    for (const ElfW(Dyn)* entry = library.dynamic; entry != NULL && entry->d_tag != DT_NULL;
         ++entry) {
        /* The loader has already added the base to these addresses, unless the section is
         * read-only, as the vDSO's is. */
        const uintptr_t at =
            entry->d_un.d_ptr + (entry->d_un.d_ptr < library.begin ? library.base : 0);
        if (entry->d_tag == DT_SYMTAB) library.symbols = (const ElfW(Sym)*)at;
        if (entry->d_tag == DT_STRTAB) library.names = (const char*)at;
        if (entry->d_tag == DT_VERSYM) library.versions = (const ElfW(Half)*)at;
        if (entry->d_tag == DT_GNU_HASH) library.gnu_hash = (const uint32_t*)at;
        if (entry->d_tag == DT_HASH) library.hash = (const uint32_t*)at;
    }
    return library;
}

/* Returns nonzero if the address lies inside the library. */
static inline int keel_library_holds(const keel_library* library, const void* address) {
    return (uintptr_t)address >= library->begin && (uintptr_t)address < library->end;
}

/* Returns the address of symbol `index` if that is the current version of a function called `name`.
 * Returns NULL otherwise. */
static inline void* keel_function_at(const keel_library* library, uint32_t index,
                                     const char* name) {
    const ElfW(Sym)* symbol = &library->symbols[index];
    const int old_version = library->versions != NULL && (library->versions[index] & 0x8000) != 0;
    const int type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
        old_version || strcmp(library->names + symbol->st_name, name) != 0)
        return NULL;
    const uintptr_t address = library->base + symbol->st_value;
    /* Some functions, such as memcpy and time, have a resolver that picks an implementation. */
    return type == STT_FUNC ? (void*)address : ((void* (*)(void))address)();
}

/* Returns the function of this name that the library exports, or NULL. */
static inline void* keel_library_function(const keel_library* library, const char* name) {
    void* found = NULL;
    const uint32_t* table = library->gnu_hash;
    if (table == NULL) {
        const uint32_t count = library->hash != NULL ? library->hash[1] : 0;
        for (uint32_t i = 1; i < count && found == NULL; ++i)
            found = keel_function_at(library, i, name);
        return found;
    }
    /* A GNU hash table starts with four numbers: the count of buckets, the first hashed symbol, the
     * count of the Bloom filter's words, and its shift. Then come the filter, the buckets, and one
     * hash for each symbol. A hash with its low bit set is the last of its bucket. */
    if (table[0] == 0) return NULL;
    uint32_t hash = 5381;
    for (const char* c = name; *c != '\0'; ++c) hash = hash * 33 + (unsigned char)*c;
    const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    for (uint32_t i = buckets[hash % table[0]]; i != 0 && found == NULL; ++i) {
        const uint32_t entry = buckets[table[0] + i - table[1]];
        if ((entry | 1) == (hash | 1)) found = keel_function_at(library, i, name);
        if ((entry & 1) != 0) break;
    }
    return found;
}

/* The state of keel_find_function. Its result is in `function`, and in `library` if it found
 * one. */
typedef struct keel_search {
    const char* name;
    const void* after; /* the search starts after the library that holds this address */
    void* function;
    keel_library library;
} keel_search;

static inline int keel_search_step(struct dl_phdr_info* info, size_t size, void* state) {
    keel_search* search = (keel_search*)state;
    (void)size;
    search->library = keel_library_of(info);
    if (search->after == NULL)
        search->function = keel_library_function(&search->library, search->name);
    else if (keel_library_holds(&search->library, search->after))
        search->after = NULL;
    return search->function != NULL;
}

/* Finds the first function of this name, going through the libraries in the order in which they
 * were loaded. If `after` is not NULL, the search starts after the library that holds that address.
 * The result's `function` is NULL if there is none. */
static inline keel_search keel_find_function(const char* name, const void* after) {
    keel_search search;
    memset(&search, 0, sizeof search);
    search.name = name;
    search.after = after;
    dl_iterate_phdr(keel_search_step, &search);
    return search;
}

static inline int keel_holder_step(struct dl_phdr_info* info, size_t size, void* state) {
    keel_library* wanted = (keel_library*)state;
    const keel_library library = keel_library_of(info);
    (void)size;
    if (!keel_library_holds(&library, (const void*)wanted->begin)) return 0;
    *wanted = library;
    return 1;
}

/* Returns the library that holds this address. If there is none, all members of the result are
 * 0. */
static inline keel_library keel_library_around(const void* address) {
    keel_library library;
    memset(&library, 0, sizeof library);
    library.begin = (uintptr_t)address;
    if (dl_iterate_phdr(keel_holder_step, &library) == 0) library.begin = 0;
    return library;
}

/* The state of keel_library_came_with_program. */
typedef struct keel_origin {
    keel_library library;
    int loader_came_first;
    keel_library needed_by; /* the first library that lists it as a dependency, or all 0 */
} keel_origin;

static inline int keel_origin_step(struct dl_phdr_info* info, size_t size, void* state) {
    keel_origin* origin = (keel_origin*)state;
    const keel_library library = keel_library_of(info);
    const char* slash = strrchr(origin->library.path, '/');
    (void)size;
    if (library.begin == origin->library.begin) return 1;
    /* AT_BASE is 0 if the loader was run as a command. */
    origin->loader_came_first |= getauxval(AT_BASE) == 0 || getauxval(AT_BASE) == library.base;
    for (const ElfW(Dyn)* entry = library.dynamic; entry && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag != DT_NEEDED || origin->needed_by.begin != 0) continue;
        const char* name = library.names + entry->d_un.d_val;
        if (strcmp(name, origin->library.path) == 0 || (slash && strcmp(name, slash + 1) == 0))
            origin->needed_by = library;
    }
    return 0;
}

/* Returns nonzero if the library was loaded when the program started, and so is never unloaded.
 * That is so if it is listed before the loader itself, or is a dependency of a library that came
 * with the program. */
static inline int keel_library_came_with_program(keel_library library) {
    while (library.begin != 0) {
        keel_origin origin;
        memset(&origin, 0, sizeof origin);
        origin.library = library;
        dl_iterate_phdr(keel_origin_step, &origin);
        if (!origin.loader_came_first) return 1;
        library = origin.needed_by;
    }
    return 0;
}

/* NOLINTEND(modernize-*) */

#endif
