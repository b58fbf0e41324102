#pragma once

#include "pieces.hpp"

namespace keel::trace {

/// As read_pieces, but another core reads, checks and decompresses a long log meanwhile.
PiecesRead read_pieces_ahead(const ProcessFiles& files,
                             const std::function<bool(const Piece&)>& visit);

}  // namespace keel::trace
