// Debug information that is compressed with zstd, which libdw reads only from version 0.189 on.
#pragma once

namespace keel::trace {

/// Takes over the descriptor of an ELF file. Returns it; or, if the file has such sections, that of
/// a copy in memory in which they are unpacked.
int with_zstd_sections_unpacked(int descriptor);

}  // namespace keel::trace
