// One analyser's analysis of one process: the keel_analysis that it calls, and the calls to it.
#pragma once

#include <keel/cpp/analysis.hpp>

#include "model/process_model.hpp"

namespace keel::analysis {

class Session : public keel_analysis {
public:
    /// Calls `begin_process`.
    Session(ProcessModel& process_model, uint32_t analyser);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    void on_event(const keel_event& event, const keel_moment& moment) {
        if (service_.on_event != nullptr) check(service_.on_event(self_, &event, &moment));
    }
    void on_state(const keel_stretch& stretch) {
        if ((service_.states & KEEL_STATE_BIT(stretch.state)) != 0 && service_.on_state != nullptr)
            check(service_.on_state(self_, &stretch));
    }
    [[nodiscard]] uint32_t states() const { return service_.states; }
    void end_process();

    /// Keel's own parts are analysers too, but may reach past the C interface.
    static Session& of(const keel_analysis* analysis) {
        return *static_cast<Session*>(const_cast<keel_analysis*>(analysis));
    }
    /// As `add_row`, with a whole histogram for the table's column of durations.
    void add_row_of(const char* table, std::initializer_list<keel::Cell> cells,
                    const Durations& durations);

    ProcessModel& model;

private:
    void check(const char* failure) {
        if (failure != nullptr) [[unlikely]]
            fail(failure);
    }
    void fail(const char* failure);
    template <class Body>
    static void guard(const keel_analysis* analysis, Body body) noexcept;
    void offer_results();
    void offer_reading();
    void offer_links();

    const Analyser& analyser_;
    const trace::Types& types_again_;
    keel_analyser service_;  // emptied by a failure
    void* self_ = nullptr;
    std::pair<std::string, std::vector<std::string>> lasting_;  // a name and its blocks
};

inline ProcessModel& model_of(Analysis analysis) { return Session::of(analysis.get()).model; }

}  // namespace keel::analysis
