#include "process.hpp"

#include <filesystem>

namespace keel::sampler {

namespace fs = std::filesystem;

Process::Process(Context& context, uint32_t pid, uint32_t parent, uint64_t begin_ns)
    : context_(context), pid_(pid), number_(parent), last_look_ns_(begin_ns) {
    threads_.try_emplace(pid, pid, pid);
}

void Process::find_threads() {
    std::error_code error;
    for (fs::directory_iterator entry(folder() + "/task", error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        std::string_view text = name;
        const auto tid = static_cast<uint32_t>(take_number(text));
        threads_.try_emplace(tid, pid_, tid);
    }
}

void Process::begin_image(const ImageMark& mark, uint64_t now_ns) {
    static const std::optional<ImageMark> launcher = ImageMark::of(static_cast<uint32_t>(getpid()));
    if (mark_)
        for (auto& [tid, thread] : threads_) thread.start_over();
    mark_ = mark;
    space_.reset();
    if (launcher && launcher->bytes == mark.bytes) return;

    std::error_code ignored;
    const std::string program = fs::read_symlink(folder() + "/exe", ignored);
    const keel_watched_process process{.size = sizeof(keel_watched_process),
                                       .pid = pid_,
                                       .parent = number_,
                                       .program = program.c_str(),
                                       .begin_ns = last_look_ns_};
    number_ = context_.watch.add_process(&context_.watch, &process);
    space_.emplace(pid_).begin_look(now_ns);
    signal_ring_ = {};
    has_named_python_ = false;
}

/// Notices an exec. `reader` is a thread that has just run.
void Process::follow_image(uint32_t reader, uint64_t now_ns) {
    if (mark_ && mark_->still_holds(reader)) return;
    if (const std::optional<ImageMark> mark = ImageMark::of(pid_)) {
        refusals_ = 0;
        if (!mark_ || mark_->bytes != mark->bytes) begin_image(*mark, now_ns);
        return;
    }
    // On a busy machine an exec or an exit can hide a process for any length of time, so only a
    // refusal counts. One that changes its user just before an exec is refused for a moment.
    constexpr uint32_t most_refusals = 10;
    if (!RemoteMemory(reader).is_refused() || ++refusals_ != most_refusals) return;
    for (auto& [tid, thread] : threads_) thread.start_over();
    space_.reset();
    ProcFile name_file(folder() + "/comm");
    std::string_view name = name_file.line();
    context_.note(std::string(take_until(name, '\n')) +
                  " was not sampled, because its memory may not be read: it is setuid or not "
                  "dumpable, or this system restricts ptrace (see kernel.yama.ptrace_scope, or a "
                  "container's SYS_PTRACE capability)");
}

void Process::take_signal_samples(const Thread::Owner& owner, uint32_t reader) {
    context_.count_lost(
        signal_ring_.drain(owner.space, reader, [&](uint32_t tid, const Snapshot& snapshot) {
            // A thread that has ended in the meantime still has its samples.
            threads_.try_emplace(tid, pid_, tid).first->second.add_running(owner, snapshot);
        }));
}

bool Process::look(uint64_t now_ns, bool finds_threads) {
    if (finds_threads) find_threads();
    std::vector<uint32_t> due;
    std::vector<uint32_t> ended;
    uint32_t runner = 0;
    for (auto& [tid, thread] : threads_) {
        if (!thread.is_due()) continue;
        const bool lives = thread.measure(now_ns);
        (lives ? due : ended).push_back(tid);
        if (lives && thread.has_run()) runner = tid;
    }
    if (runner != 0 || !mark_) follow_image(runner != 0 ? runner : pid_, now_ns);
    last_look_ns_ = now_ns;

    if (space_ && context_.watch.wants_samples(&context_.watch, number_, now_ns) != 0) {
        space_->begin_look(now_ns);
        const Thread::Owner owner{context_, number_, *space_};
        if (context_.uses_signal && runner != 0) take_signal_samples(owner, runner);
        for (const uint32_t tid : ended) threads_.at(tid).take_perf_samples(owner);
        for (const uint32_t tid : due) threads_.at(tid).sample(owner, now_ns);
        if (runner != 0 && !has_named_python_)
            if (const stacks::Python* python = space_->python(RemoteMemory(runner))) {
                if (!python->is_supported()) context_.note(python->refusal());
                has_named_python_ = true;
            }
    } else if (mark_) {
        for (auto& [tid, thread] : threads_) thread.stand_by();
    }
    for (const uint32_t tid : ended) threads_.erase(tid);
    return !threads_.empty();
}

void Process::take_waiting_samples() {
    if (!space_) return;
    const Thread::Owner owner{context_, number_, *space_};
    for (auto& [tid, thread] : threads_) thread.take_perf_samples(owner);
}

void Process::add_urgent_descriptors(std::vector<pollfd>& descriptors) const {
    for (const auto& [tid, thread] : threads_)
        if (thread.urgent_descriptor() >= 0)
            descriptors.push_back({thread.urgent_descriptor(), POLLIN, 0});
}

std::vector<uint32_t> Process::new_children() {
    std::vector<uint32_t> all;
    for (auto& [tid, thread] : threads_)
        for (const uint32_t child : thread.new_children()) all.push_back(child);
    return all;
}

}  // namespace keel::sampler
