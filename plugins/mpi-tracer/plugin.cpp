// MPI's calls, as the shim hands them over.
#include <keel/ext/late_start.h>
#include <keel/loaded.h>

#include <support/missing_shim.hpp>
#include <support/own_stack.hpp>

#include "call.hpp"
#include "polling.hpp"

namespace keel::mpi {
namespace {

constexpr const char* shim = "../shims/libkeel-mpi.so";

constinit thread_local PollStreak streak [[gnu::tls_model("initial-exec")]]{};

uint64_t id_of(const Communicator* communicator) {
    return communicator != nullptr && communicator->id != 0 ? communicator->id : KEEL_NONE;
}

/// For a poll that succeeded.
bool found_something(const Arguments& arguments) {
    return *arguments.pointer<int>(arguments.has(Arg::poll_flag) ? Arg::poll_flag
                                                                 : Arg::completed_count) > 0;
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
          empty_polls_(host.option("empty_polls").integer != 0),
          polling_(host) {}

    int trace(keel_mpi_call which, void* function, Word* words) {
        if (!is_declared_.load(std::memory_order_acquire)) [[unlikely]]
            slowly([this] { declare_calls(); });
        const Arguments arguments(which, words);
        // A loop may poll millions of times a second, so a poll is recorded once it has ended.
        const bool is_deferred = !empty_polls_ && is_poll(which);
        if (streak.end != 0 && !is_deferred) [[unlikely]]
            polling_.leave(streak);
        if (which <= KEEL_MPI_Finalize) return trace_start_or_end(which, function, words);
        if (arguments.signature.role <= KEEL_MPI_ENDS_MPI) [[unlikely]]
            return trace_session_or_abort(which, function, words);
        if (library_.needs_binding()) [[unlikely]]
            slowly([this] { bind(); });
        if (const Library::State state = library_.state(); state != Library::State::ready) {
            if (state != Library::State::unknown) note_out_of_turn(which, state);
            return trace_times_only(which, function, words, is_deferred);
        }

        const keel_ticks polled = is_deferred ? host_->ticks() : KEEL_NOW;
        Call call(library_, receives_, arguments);
        keel_id id = is_deferred ? 0 : begin(which, call, KEEL_NOW);
        const int result = keel_mpi_invoke(function, words);
        const bool is_empty = result == 0 && is_poll(which) && !found_something(arguments);
        if (result == 0 && !is_empty) call.read_results();
        if (is_deferred && !is_empty) {
            polling_.add_success(streak, polled);
            id = begin(which, call, polled);
        }
        if (id != 0) end(id, which, call, result);
        call.finish();
        if (is_deferred && is_empty) polling_.add_empty(streak, polled);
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
        const At at{.ticks = ticks};
        const uint64_t size = if_known(call.communicator_size());
        const uint64_t comm = id_of(call.communicator());
        if (call.peer_comes_late()) return Event<late_call>::begin(at, which, size, comm, none);
        const uint64_t peer = if_known(call.message().peer);
        const uint64_t tag = if_known(call.message().tag);
        if (!signatures[which].has(Arg::receive_source))
            return Event<early_call>::begin(at, which, size, peer, tag, comm,
                                            if_known(call.sequence()));
        const Message wanted = call.wanted();
        return Event<two_way_call>::begin(at, which, size, peer, tag, comm, none,
                                          if_known(wanted.peer), if_known(wanted.tag));
    }

    void end(keel_id id, keel_mpi_call which, const Call& call, int result) const {
        const keel_ticks now = host_->ticks();
        call.for_each_detail(
            [now](std::optional<Word> request, const Communicator* communicator, Message got) {
                Event<request_event>::instant(At{.ticks = now}, request.value_or(KEEL_NONE),
                                              id_of(communicator), if_known(got.peer),
                                              if_known(got.tag), if_known(got.bytes));
            });
        const Message& message = call.message();
        const uint64_t bytes = if_known(message.bytes);
        const uint64_t request = call.new_request().value_or(KEEL_NONE);
        if (call.peer_comes_late())
            Event<late_call>::end_at(id, now, if_known(message.peer), if_known(message.tag), bytes,
                                     result, request);
        else if (signatures[which].has(Arg::receive_source))
            Event<two_way_call>::end_at(id, now, bytes, result, request);
        else
            Event<early_call>::end_at(id, now, bytes, result, request);
    }

    static keel_id begin_bare(keel_mpi_call which, keel_ticks ticks = KEEL_NOW) {
        return Event<early_call>::begin(At{.ticks = ticks}, which, none, none, none, none, none);
    }
    static void end_bare(keel_id id, int result) { Event<early_call>::end(id, none, result, none); }

    /// For a library whose handles cannot be read.
    [[gnu::noinline]] int trace_times_only(keel_mpi_call which, void* function, Word* words,
                                           bool is_deferred) {
        const keel_ticks polled = host_->ticks();
        const keel_id id = is_deferred ? 0 : begin_bare(which, polled);
        const int result = keel_mpi_invoke(function, words);
        end_bare(id, result);
        if (is_deferred && result == 0 && !found_something(Arguments(which, words)))
            polling_.add_empty(streak, polled);
        else if (is_deferred)
            polling_.add_success(streak, polled);
        return result;
    }

    [[gnu::noinline]] int trace_session_or_abort(keel_mpi_call which, void* function, Word* words) {
        saw_call_ = true;
        const keel_id id = begin_bare(which);
        if (which == KEEL_MPI_Session_finalize) library_.remove_session();
        const int result = keel_mpi_invoke(function, words);
        if (which == KEEL_MPI_Session_init && result == 0)
            slowly([&] {
                library_.add_session(Arguments(which, words).pointer(Arg::new_session));
                polling_.calibrate();
            });
        end_bare(id, result);
        return result;
    }

    void declare_calls() {
        const std::lock_guard lock(declaring_);
        if (is_declared_) return;
        for (const auto& [schema, handle] :
             {std::pair(&early_call, &Event<early_call>::handle),
              std::pair(&late_call, &Event<late_call>::handle),
              std::pair(&two_way_call, &Event<two_way_call>::handle)})
            if (const keel_type* type = host_->declare(host_.get(), schema)) *handle = type;
        is_declared_ = true;
    }

    template <class Body>
    [[gnu::noinline, gnu::cold]] void slowly(Body body) const {
        support::on_own_stack(process_, [&] { guarded(host_, body); });
    }

    void bind() {
        saw_call_ = true;
        polling_.calibrate();
        if (library_.state() == Library::State::unknown)
            host_.note(
                "this MPI is of neither the Open MPI nor the MPICH family, so its calls have no "
                "bytes or peer");
    }

    /// MPI usually ends the program over a fault, so each note comes before the call.
    [[gnu::noinline]] int trace_start_or_end(keel_mpi_call which, void* function, Word* words) {
        const keel_id id = begin_bare(which);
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
        end_bare(id, result);
        if (result != 0)
            slowly([&] {
                note_about(which, ("failed with error " + std::to_string(result)).c_str());
            });
        return result;
    }

    [[gnu::noinline]] void note_out_of_turn(keel_mpi_call which, Library::State state) {
        // MPI's own threads and callbacks may call it while it starts or ends.
        if (is_starting_ || is_ending_ || library_.has_sessions() ||
            noted_out_of_turn_.exchange(true))
            return;
        note_about(which, state == Library::State::finished
                              ? "was called after MPI_Finalize"
                              : "was called while MPI_Init had not succeeded");
    }

    void note_about(keel_mpi_call which, const char* what) const {
        slowly([&] { host_.note(std::string(functions[which].name) + " " + what); });
    }

    Host host_;
    const keel_process_service& process_;
    bool empty_polls_;
    Polling polling_;
    std::mutex declaring_;
    std::atomic<bool> is_declared_ = false;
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
constexpr keel_late_start late_start{sizeof(keel_late_start), "MPI_Init PMPI_Initialized"};
constexpr keel_service provides[] = {
    {KEEL_MPI_SERVICE, &service}, {KEEL_LATE_START_SERVICE, &late_start}, {}};

constexpr keel_option options[] = {
    option("empty_polls", KEEL_OPTION_BOOL, "false",
           "Record each MPI_Test and MPI_Iprobe, and their like, that finds nothing, and not one "
           "event for a loop of them"),
};

constexpr PluginInfo info{
    .name = "mpi-tracer",
    .version = KEEL_VERSION,
    .help = "Each MPI call that can communicate or block, with its bytes and peer",
    .prefix = "mpi",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = options,
    .events = events<listed_call, request_event, polling_event, bare_polling_event>,
    .provides = provides,
    .shim = shim,
};

}  // namespace
}  // namespace keel::mpi

KEEL_PLUGIN(keel::describe<keel::mpi::Tracer>(keel::mpi::info))
