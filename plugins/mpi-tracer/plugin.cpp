// MPI's blocking, wait and collective calls, as the shim hands them over.
#include <support/loaded.h>

#include <keel/keel.hpp>
#include <support/keep_errno.hpp>
#include <support/missing_shim.hpp>

#include "call.hpp"

namespace keel::mpi {
namespace {

constexpr const char* shim = "../shims/libkeel-mpi.so";

#define KEEL_MPI_NAME(name, count, letters) {KEEL_MPI_##name, "MPI_" #name},
constexpr keel_enumerator functions[] = {KEEL_MPI_CALLS(KEEL_MPI_NAME){}};

constexpr Field function_field = enumeration("function", functions).label();
constexpr Field size_field = u64("comm_size").optional();
constexpr Field peer_field = u64("peer").optional();
constexpr Field tag_field = u64("tag").optional();
constexpr Field bytes_field = u64("bytes").in("bytes").optional().at_end();
constexpr Field result_field = i64("result").at_end();

// The peer goes first where it can, so that a call that hangs says whom it waits for.
constexpr keel_field early_fields[] = {function_field, size_field,  peer_field,
                                       tag_field,      bytes_field, result_field};
constexpr keel_field late_fields[] = {function_field,     size_field,  peer_field.at_end(),
                                      tag_field.at_end(), bytes_field, result_field};
constexpr Schema early_call = span("api", early_fields, "An MPI call");
constexpr Schema late_call =
    span("api", late_fields, "A wait, or a receive from any source: its result names the peer");

constexpr uint64_t if_known(int64_t value) {
    return value >= 0 ? static_cast<uint64_t>(value) : KEEL_NONE;
}

bool is_poll(keel_mpi_call which, const Arguments& arguments) {
    return arguments.has('f') || which == KEEL_MPI_Testsome;
}

/// For a poll that succeeded.
bool found_something(const Arguments& arguments) {
    return *arguments.pointer<int>(arguments.has('f') ? 'f' : 'o') > 0;
}

class Tracer {
public:
    explicit Tracer(Host host)
        : host_(host), empty_polls_(host.option("empty_polls").integer != 0) {}

    int trace(keel_mpi_call which, void* function, Word* words) {
        const Arguments arguments(which, words);
        if (which == KEEL_MPI_Finalize) library_.finish();
        const Library::State state = library_.state();
        if (state == Library::State::unknown && !noted_unknown_.exchange(true)) note_unknown();

        // A loop may poll millions of times a second, so a poll is recorded once it has ended.
        const bool is_deferred = !empty_polls_ && is_poll(which, arguments);
        if (state != Library::State::ready) {
            const keel_id id = is_deferred ? 0 : Event<early_call>::begin(which, none, none, none);
            const int result = keel_mpi_invoke(function, words);
            Event<early_call>::end(id, none, result);
            return result;
        }

        Call call(library_, receives_, arguments);
        const keel_ticks polled = is_deferred ? host_->ticks() : KEEL_NOW;
        keel_id id = is_deferred ? 0 : begin(which, call, KEEL_NOW);
        const int result = keel_mpi_invoke(function, words);
        const bool is_empty =
            result == 0 && is_poll(which, arguments) && !found_something(arguments);
        const Message message = call.finish(result == 0 && !is_empty);
        if (is_deferred && !is_empty) id = begin(which, call, polled);
        if (call.peer_comes_late())
            Event<late_call>::end(id, if_known(message.peer), if_known(message.tag),
                                  if_known(message.bytes), result);
        else
            Event<early_call>::end(id, if_known(message.bytes), result);
        return result;
    }

    void stop() const {
        const keel_search first = keel_find_function("PMPI_Init", nullptr);
        if (first.function == nullptr || strstr(first.library.path, "libkeel-mpi") != nullptr)
            return;
        // A launcher, or a serial program, may link MPI and never start it.
        auto* initialized = reinterpret_cast<int (*)(int*)>(
            keel_library_function(&first.library, "PMPI_Initialized"));
        if (int started = 0; initialized != nullptr && initialized(&started) == 0 && started != 0)
            support::report_missing_shim(host_, "MPI", shim);
    }

private:
    static keel_id begin(keel_mpi_call which, const Call& call, keel_ticks ticks) {
        const uint64_t size = if_known(call.communicator_size());
        if (call.peer_comes_late()) return Event<late_call>::begin(At{.ticks = ticks}, which, size);
        return Event<early_call>::begin(At{.ticks = ticks}, which, size,
                                        if_known(call.message().peer),
                                        if_known(call.message().tag));
    }

    [[gnu::noinline]] void note_unknown() const {
        support::keeping_errno(host_, [this] {
            host_.note(
                "this MPI is of neither the Open MPI nor the MPICH family, so its calls have no "
                "bytes or peer");
        });
    }

    Host host_;
    bool empty_polls_;
    std::atomic<bool> noted_unknown_ = false;
    Library library_;
    Receives receives_;
};

constexpr keel_mpi_service service{
    .size = sizeof(keel_mpi_service),
    .trace = [](keel_mpi_call which, void* function,
                Word* words) { return instance<Tracer>->trace(which, function, words); },
};
constexpr keel_service provides[] = {{KEEL_MPI_SERVICE, &service}, {}};

constexpr keel_option options[] = {
    option("empty_polls", KEEL_OPTION_BOOL, "false",
           "Also record each MPI_Test and MPI_Iprobe, and their like, that finds nothing"),
};

constexpr PluginInfo info{
    .name = "mpi-tracer",
    .version = KEEL_VERSION,
    .help = "MPI's blocking, wait and collective calls, with bytes and peer",
    .prefix = "mpi",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = options,
    .events = events<early_call, late_call>,
    .provides = provides,
    .shim = shim,
};

}  // namespace
}  // namespace keel::mpi

KEEL_PLUGIN(keel::describe<keel::mpi::Tracer>(keel::mpi::info))
