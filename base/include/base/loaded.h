/* Symbols of the libraries that are loaded, for shims and their plugins. In C; needs _GNU_SOURCE.
 *
 * dlsym will not do: RTLD_NEXT misses what was loaded with RTLD_LOCAL, as Python loads everything,
 * and opening each library for a handle can run its constructors out of turn. */
#ifndef KEEL_SUPPORT_LOADED_H
#define KEEL_SUPPORT_LOADED_H

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

/* NOLINTBEGIN(modernize-*): this is C */

typedef struct keel_library {
    const char* path; /* empty for the program */
    uintptr_t base;
    uintptr_t begin, end; /* of its segments */
    const ElfW(Sym) * symbols;
    const char* names;
    const ElfW(Half) * versions;
    const uint32_t* gnu_hash;
    const uint32_t* hash;
} keel_library;

static inline keel_library keel_library_of(const struct dl_phdr_info* info) {
    keel_library library = {info->dlpi_name, info->dlpi_addr, UINTPTR_MAX, 0};
    const ElfW(Dyn)* entry = NULL;
    for (int i = 0; i < info->dlpi_phnum; ++i) {
        const ElfW(Phdr)* segment = &info->dlpi_phdr[i];
        const uintptr_t begin = library.base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) entry = (const ElfW(Dyn)*)begin;
        if (segment->p_type != PT_LOAD) continue;
        if (begin < library.begin) library.begin = begin;
        if (begin + segment->p_memsz > library.end) library.end = begin + segment->p_memsz;
    }
    for (; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
        /* The loader has added the base, unless the section is read-only as the vDSO's is. */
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

static inline int keel_library_holds(const keel_library* library, const void* address) {
    return (uintptr_t)address >= library->begin && (uintptr_t)address < library->end;
}

static inline void* keel_function_at(const keel_library* library, uint32_t index,
                                     const char* name) {
    const ElfW(Sym)* symbol = &library->symbols[index];
    const int old_version = library->versions != NULL && (library->versions[index] & 0x8000) != 0;
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || old_version)
        return NULL;
    return strcmp(library->names + symbol->st_name, name) == 0
               ? (void*)(library->base + symbol->st_value)
               : NULL;
}

/* The function of this name that the library exports, or NULL. */
static inline void* keel_library_function(const keel_library* library, const char* name) {
    void* found = NULL;
    const uint32_t* table = library->gnu_hash;
    if (table == NULL) {
        const uint32_t count = library->hash != NULL ? library->hash[1] : 0;
        for (uint32_t i = 1; i < count && found == NULL; ++i)
            found = keel_function_at(library, i, name);
        return found;
    }
    /* The number of buckets, the first hashed symbol, the Bloom filter's words and its shift; then
     * the filter, the buckets, and a hash for each symbol whose low bit ends the bucket. */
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

typedef struct keel_search {
    const char* name;
    const void* after; /* libraries up to the one around this address are passed over */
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

/* The first function of this name, in the order of loading; `after` may be NULL. */
static inline keel_search keel_find_function(const char* name, const void* after) {
    keel_search search = {name, after, NULL};
    dl_iterate_phdr(keel_search_step, &search);
    return search;
}

/* For a shim: the function that its own of this name hides, or NULL. That library then stays
 * loaded for good, so the address may be kept. `pinned` is a variable of the shim, at first 0. */
static inline void* keel_hidden_function(const char* name, uintptr_t* pinned) {
    const keel_search search = keel_find_function(name, pinned);
    if (search.function != NULL && __atomic_exchange_n(pinned, search.library.begin,
                                                       __ATOMIC_RELAXED) != search.library.begin) {
        const int program_errno = errno;
        (void)dlopen(search.library.path, RTLD_LAZY | RTLD_NOLOAD);
        errno = program_errno;
    }
    return search.function;
}

/* NOLINTEND(modernize-*) */

#endif
