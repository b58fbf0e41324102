/* Hides a shim from a program that tests whether an optional library is present.
 *
 * Such a program declares one of the library's functions weak, and checks its address. With a shim
 * preloaded, it would find the wrapper and wrongly conclude that the library is there.
 * keel_clear_weak_references prevents that; the other functions here are its helpers. keel/shim.h
 * includes this header. */
#ifndef KEEL_WEAK_REFERENCES_H
#define KEEL_WEAK_REFERENCES_H

#include <keel/loaded.h>
/* That header must come first, because it defines _GNU_SOURCE. */
#include <errno.h>
#include <stdbool.h>
#include <sys/mman.h>

/* NOLINTBEGIN(modernize-*): this is C */

/* Calls mprotect on a range whose start need not be aligned to a page. */
static inline bool keel_protect(uintptr_t begin, uintptr_t end, int protection) {
    begin -= begin % getauxval(AT_PAGESZ);
    return mprotect((void*)begin, end - begin, protection) == 0;
}

/* Sets a relocated word to 0, even if the loader has made its page read-only. */
static inline void keel_clear_word(const struct dl_phdr_info* object, uintptr_t* word) {
    const uintptr_t at = (uintptr_t)word;
    const uintptr_t page_bytes = getauxval(AT_PAGESZ);
    bool is_data = false;
    bool is_protected = false;
    for (int i = 0; i < object->dlpi_phnum; ++i) {
        const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
        const uintptr_t begin = object->dlpi_addr + segment->p_vaddr;
        const uintptr_t end = begin + segment->p_memsz;
        if (segment->p_type == PT_LOAD && at >= begin && at < end)
            is_data = (segment->p_flags & PF_W) != 0;
        if (segment->p_type == PT_GNU_RELRO)
            is_protected = at >= begin - begin % page_bytes && at < end - end % page_bytes;
    }
    if (!is_data || (is_protected && !keel_protect(at, at + 1, PROT_READ | PROT_WRITE))) return;
    *word = 0;
    if (is_protected) keel_protect(at, at + 1, PROT_READ);
}

/* The dl_iterate_phdr callback that clears one library's weak references to the shim `own`. */
static inline int keel_clear_references_of(struct dl_phdr_info* object, size_t size, void* own) {
    (void)size;
    const keel_library* shim = (const keel_library*)own;
    const keel_library library = keel_library_of(object);
    const ElfW(Dyn)* entry = library.dynamic;
    const ElfW(Rela)* relocations = NULL;
    size_t first = 0; /* the relocations before this index name no symbol */
    size_t count = 0;
    for (; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
        const uintptr_t value = entry->d_un.d_val;
        if (entry->d_tag == DT_RELA)
            relocations = (const ElfW(Rela)*)(value + (value < library.begin ? library.base : 0));
        if (entry->d_tag == DT_RELACOUNT) first = value;
        if (entry->d_tag == DT_RELASZ) count = value / sizeof(ElfW(Rela));
    }
    for (size_t i = first; relocations != NULL && i < count; ++i) {
        const ElfW(Sym)* symbol = &library.symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK) continue;
        uintptr_t* word = (uintptr_t*)(library.base + relocations[i].r_offset);
        if ((uintptr_t)word % sizeof *word == 0 && keel_library_holds(shim, (const void*)*word) &&
            keel_find_function(library.names + symbol->st_name, (const void*)shim->begin)
                    .function == NULL)
            keel_clear_word(object, word);
    }
    return 0;
}

/* Call this in a shim's constructor. It sets to NULL each weak reference that the loader has bound
 * to the shim and that would have been NULL without the shim. `inside` is any address in the
 * shim. */
static inline void keel_clear_weak_references(const void* inside) {
    const int program_errno = errno;
    keel_library shim = keel_library_around(inside);
    dl_iterate_phdr(keel_clear_references_of, &shim);
    errno = program_errno;
}

/* NOLINTEND(modernize-*) */

#endif
