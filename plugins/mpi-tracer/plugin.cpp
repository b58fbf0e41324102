// MPI's blocking, wait and collective calls, as the shim hands them over.
#include <base/loaded.h>

#include <keel/keel.hpp>
#include <support/missing_shim.hpp>
#include <support/own_stack.hpp>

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
constexpr keel_enumerator call_cases[] = {{KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Init*"},
                                          {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Finalize"},
                                          {}};
constexpr Schema early_call = span("api", early_fields, "An MPI call")
                                  .means(KEEL_MEANING_COMMUNICATION, call_cases)
                                  .with_stack();
constexpr Schema late_call =
    span("api", late_fields, "A wait, or a receive from any source: its result names the peer")
        .means(KEEL_MEANING_COMMUNICATION, call_cases)
        .with_stack();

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

bool has_shim() {
    return dl_iterate_phdr(
               [](dl_phdr_info* library, size_t, void*) -> int {
                   return strstr(library->dlpi_name, "libkeel-mpi") != nullptr ? 1 : 0;
               },
               nullptr) != 0;
}

class Tracer {
public:
    explicit Tracer(Host host)
        : host_(host),
          process_(*host.service<keel_process_service>(KEEL_PROCESS_SERVICE)),
          empty_polls_(host.option("empty_polls").integer != 0) {}

    int trace(keel_mpi_call which, void* function, Word* words) {
        if (which <= KEEL_MPI_Finalize) return trace_start_or_end(which, function, words);
        const Arguments arguments(which, words);
        // A loop may poll millions of times a second, so a poll is recorded once it has ended.
        const bool is_deferred = !empty_polls_ && is_poll(which, arguments);
        if (library_.needs_binding()) [[unlikely]]
            slowly([this] { bind(); });
        if (const Library::State state = library_.state(); state != Library::State::ready) {
            const keel_id id = is_deferred ? 0 : Event<early_call>::begin(which, none, none, none);
            if (state != Library::State::unknown) note_out_of_turn(which, state);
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
        if (saw_call_) return;
        // The shim has no PMPI_Initialized, so this finds MPI itself.
        auto* initialized = reinterpret_cast<int (*)(int*)>(
            keel_find_function("PMPI_Initialized", nullptr).function);
        // A launcher, or a serial program, may link MPI and never start it.
        if (int started = 0; initialized == nullptr || initialized(&started) != 0 || started == 0)
            return;
        if (!has_shim()) return support::report_missing_shim(host_, "MPI", shim);
        process_.open_trace();
        host_.note(
            "the program uses MPI, whose calls were not recorded: it finds MPI's functions in a "
            "way that passes Keel's shim by, such as dlsym on MPI's own handle");
    }

private:
    static keel_id begin(keel_mpi_call which, const Call& call, keel_ticks ticks) {
        const uint64_t size = if_known(call.communicator_size());
        if (call.peer_comes_late()) return Event<late_call>::begin(At{.ticks = ticks}, which, size);
        return Event<early_call>::begin(At{.ticks = ticks}, which, size,
                                        if_known(call.message().peer),
                                        if_known(call.message().tag));
    }

    template <class Body>
    [[gnu::noinline, gnu::cold]] void slowly(Body body) const {
        support::on_own_stack(process_, [&] { guarded(host_, body); });
    }

    void bind() {
        saw_call_ = true;
        if (library_.state() == Library::State::unknown)
            host_.note(
                "this MPI is of neither the Open MPI nor the MPICH family, so its calls have no "
                "bytes or peer");
    }

    /// MPI usually ends the program over a fault, so each note comes before the call.
    [[gnu::noinline]] int trace_start_or_end(keel_mpi_call which, void* function, Word* words) {
        const keel_id id = Event<early_call>::begin(which, none, none, none);
        const bool starts = which != KEEL_MPI_Finalize;
        saw_call_ = true;
        if (starts && has_started_) note_about(which, "was called a second time");
        if (!starts && has_ended_.exchange(true)) note_about(which, "was called a second time");
        if (!starts) library_.finish();
        is_starting_ = starts && !has_started_;
        is_ending_ = !starts;
        const int result = keel_mpi_invoke(function, words);
        is_starting_ = is_ending_ = false;
        if (starts && result == 0) has_started_ = true;
        Event<early_call>::end(id, none, result);
        if (result != 0)
            slowly([&] {
                note_about(which, ("failed with error " + std::to_string(result)).c_str());
            });
        return result;
    }

    [[gnu::noinline]] void note_out_of_turn(keel_mpi_call which, Library::State state) {
        // MPI's own threads and callbacks may call it while it starts or ends.
        if (is_starting_ || is_ending_ || noted_out_of_turn_.exchange(true)) return;
        note_about(which, state == Library::State::finished
                              ? "was called after MPI_Finalize"
                              : "was called while MPI_Init had not succeeded, which is an error "
                                "unless the program uses sessions");
    }

    void note_about(keel_mpi_call which, const char* what) const {
        slowly([&] { host_.note(std::string(functions[which].name) + " " + what); });
    }

    Host host_;
    const keel_process_service& process_;
    bool empty_polls_;
    std::atomic<bool> saw_call_ = false;
    std::atomic<bool> is_starting_ = false;
    std::atomic<bool> has_started_ = false;
    std::atomic<bool> is_ending_ = false;
    std::atomic<bool> has_ended_ = false;
    std::atomic<bool> noted_out_of_turn_ = false;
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
