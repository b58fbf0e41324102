// An input is a launcher's summary if it starts as JSON does, a library if it starts as ELF does,
// and else a name.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fuzz.hpp>
#include <sstream>
#include <testing/analysers.hpp>

#include "symbols.hpp"
#include "symbols_names.hpp"

namespace {

using namespace keel;
using fuzz::require;

const analysis::Analysers& analysers = testing::installed_analysers();

void merge(const std::string& text) {
    analysis::PartialReport whole(analysers);
    const auto load = [&, store = analysis::make_trail_store("/tmp")] {
        std::istringstream file(text);
        return load_partial_report(file, analysers, store);
    };
    try {
        whole.add(load());
    } catch (const std::exception&) {
        return;
    }
    const size_t processes = whole.processes.size();
    whole.add(load());
    const analysis::Report merged = conclude(std::move(whole), analysers);
    require(merged.processes == 2 * processes, "processes add up");
    require(to_summary(merged, 80).find('\x1b') == std::string::npos, "names stay text");
}

void resolve(const std::string& library) {
    const int fd = memfd_create("library", 0);
    require(write(fd, library.data(), library.size()) == std::ssize(library), "it is written");
    try {
        trace::SymbolFile file("/proc/self/fd/" + std::to_string(fd), "");
        // A call's displacement is four bytes, and in a small library an address is an offset.
        for (size_t at = 0; (at = library.find('\xe8', at)) != std::string::npos; ++at)
            file.resolve_return(at + 5);
    } catch (const std::runtime_error&) {
    }
    close(fd);
}

void shorten(const std::string& name) {
    trace::source_name(name, name.size() % 2 == 0);
    const std::string shown = analysis::printable(name);
    require(analysis::printable(shown) == shown, "what is printable stays as it is");
    const std::string brief = analysis::shortened(shown, 30);
    require(analysis::printable(brief) == brief, "shortening splits no character");
    const size_t colon = shown.find_last_not_of("0123456789)");
    const bool has_line = colon < shown.size() - 1 && shown[colon] == ':';
    require(
        has_line || std::ranges::count_if(brief, [](char c) { return (c & 0xc0) != 0x80; }) <= 30,
        "it fits, unless it ends with a file and a line");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string input(data, data + size);
    (input.starts_with('{') ? merge : input.starts_with("\177ELF") ? resolve : shorten)(input);
    return 0;
}
