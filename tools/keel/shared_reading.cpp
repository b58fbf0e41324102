#include "shared_reading.hpp"

#include <istream>
#include <ostream>

namespace keel::cli {

// A task's message starts with a line that says why it failed, and is empty if it did not.
std::optional<analysis::PartialReport> read_together(Tasks& tasks,
                                                     const analysis::Analysers& analysers,
                                                     const std::function<trace::Reader&()>& open) {
    trace::Reader* reader = nullptr;
    std::shared_ptr<analysis::TrailStore> store;
    analysis::PartialReport partial(analysers);
    std::exception_ptr failure;
    std::string cause;
    try {
        reader = &open();
        store = analysis::make_trail_store(reader->view().directory);
        partial = read_part(*reader, analysers, store, static_cast<uint64_t>(tasks.number),
                            static_cast<uint64_t>(tasks.count));
    } catch (const std::exception& error) {
        failure = std::current_exception();
        cause = "task " + std::to_string(tasks.number) + " failed: " + error.what();
    }
    if (tasks.number != 0) {
        tasks.send([&](std::ostream& out) {
            out << cause << '\n';
            if (!failure) save_partial_report(partial, out);
        });
        return {};
    }
    for (int from = 1; from < tasks.count; ++from)
        tasks.receive(from, [&](std::istream& in) {
            try {
                if (failure) return;
                if (std::getline(in, cause); !cause.empty()) throw std::runtime_error(cause);
                partial.add(load_partial_report(in, analysers, store));
            } catch (const std::exception&) {
                failure = std::current_exception();
            }
        });
    if (failure) std::rethrow_exception(failure);
    complete(partial, *reader, analysers);
    return partial;
}

}  // namespace keel::cli
