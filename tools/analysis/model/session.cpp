#include "model/session.hpp"

namespace keel::analysis {

Session::Session(ProcessModel& process_model, uint32_t analyser)
    : keel_analysis{.size = sizeof(keel_analysis),
                    .process = process_model.index,
                    .host = process_model.plan.analysers.all[analyser].host,
                    .trace = &process_model.plan.reader.view(),
                    .begin_ns = process_model.unrecorded.clip(process_model.process.begin_ns)},
      model(process_model),
      analyser_(model.plan.analysers.all[analyser]),
      types_again_(model.plan.read_again[analyser]),
      service_(analyser_.service) {
    offer_results();
    offer_reading();
    offer_links();
    ignore = [](const keel_analysis* analysis) {
        of(analysis).service_.on_event = nullptr;
        of(analysis).service_.states = 0;
    };
    if (service_.begin_process != nullptr)
        check(service_.begin_process(this, &self_));
    else
        self_ = static_cast<keel_analysis*>(this);
}

Session::~Session() {
    if (self_ != nullptr && analyser_.service.destroy != nullptr) analyser_.service.destroy(self_);
}

void Session::end_process() {
    const Stretch& life = model.facts.life;
    const Stretch& seen = model.events_seen;
    const bool has_events = seen.begin_ns <= seen.end_ns;
    begin_ns = life.begin_ns;
    end_ns = life.end_ns;
    first_event_ns = has_events ? std::clamp(seen.begin_ns, begin_ns, end_ns) : UINT64_MAX;
    last_event_ns = has_events ? std::clamp(seen.end_ns, begin_ns, end_ns) : 0;
    if (service_.end_process != nullptr) check(service_.end_process(self_));
}

void Session::fail(const char* failure) {
    model.partial.broken_analysers.try_emplace(analyser_.name,
                                               *failure != '\0' ? failure : "it gave no cause");
    service_ = {};
}

template <class Body>
void Session::guard(const keel_analysis* analysis, Body body) noexcept {
    try {
        body(of(analysis));
    } catch (const std::exception& error) {
        of(analysis).fail(error.what());
    }
}

void Session::add_row_of(const char* table, std::initializer_list<keel::Cell> cells,
                         const Durations& durations) {
    const keel_cell* first = cells.begin();
    model.partial.tables[model.plan.analysers.table_of(analyser_, table)].add({first, cells.size()},
                                                                              &durations);
}

void Session::offer_results() {
    add_row = [](const keel_analysis* analysis, const char* table, const keel_cell* cells,
                 uint32_t count) {
        guard(analysis, [&](Session& self) {
            self.model.partial.tables[self.model.plan.analysers.table_of(self.analyser_, table)]
                .add({cells, count});
        });
    };
    notice = [](const keel_analysis* analysis, const char* sentence) {
        guard(analysis, [&](Session& self) { self.model.facts.notices.emplace_back(sentence); });
    };
    gap = [](const keel_analysis* analysis, const char* sentence) {
        guard(analysis, [&](Session& self) { self.model.facts.gaps.emplace_back(sentence); });
    };
    cause = [](const keel_analysis* analysis, const char* name) {
        uint32_t number = 0;
        guard(analysis, [&](Session& self) {
            number = self.model.claims.cause(self.analyser_.name + "/" + std::string(name));
        });
        return number;
    };
    claim = [](const keel_analysis* analysis, uint32_t number, uint64_t from_ns, uint64_t to_ns) {
        guard(analysis, [&](Session& self) {
            if (number >= self.model.claims.cause_count())
                throw std::invalid_argument("it claimed time for a cause that it had not named");
            self.model.claims.add(number, from_ns, to_ns);
        });
    };
    blame = [](const keel_analysis* analysis, uint32_t number, const keel_event* event,
               uint64_t ns) {
        guard(analysis, [&](Session& self) {
            if (number >= self.model.claims.cause_count())
                throw std::invalid_argument("it blamed a line for a cause that it had not named");
            self.model.claims.blame(number, self.model.launch_stacks.numbered(event->stack), ns);
        });
    };
    distrust = [](const keel_analysis* analysis, uint32_t state) {
        if (state < KEEL_STATE_COUNT)
            of(analysis).model.state_sink.distrusted |= KEEL_STATE_BIT(state);
    };
}

void Session::offer_links() {
    signal = [](const keel_analysis* analysis, uint32_t tid, uint64_t key, uint64_t ns) {
        guard(analysis, [&](Session& self) {
            if (const Thread* thread = self.model.thread_with_id(tid);
                thread != nullptr && self.model.trail)
                self.model.trail->add_signal(*thread->steps, key, ns);
        });
    };
    waited = [](const keel_analysis* analysis, uint32_t tid, uint64_t key, uint64_t since_ns) {
        guard(analysis, [&](Session& self) {
            if (const Thread* thread = self.model.thread_with_id(tid);
                thread != nullptr && self.model.trail)
                thread->steps->name_wait(key, since_ns, thread->latest_ns());
        });
    };
    exchange = [](const keel_analysis* analysis, const keel_exchange* side) {
        guard(analysis, [&](Session& self) {
            if (side == nullptr || side->size < sizeof *side || side->kind > KEEL_EXCHANGE_SET_UP)
                throw std::invalid_argument("an exchange needs its size and a known kind");
            if (self.model.trail) self.model.trail->add_exchange(*side);
        });
    };
}

void Session::offer_reading() {
    recorded_ns = [](const keel_analysis* analysis, uint64_t from_ns, uint64_t to_ns) {
        return of(analysis).model.unrecorded.recorded_ns(from_ns, to_ns);
    };
    read_again = [](const keel_analysis* analysis, keel_order order,
                    int (*visit)(void*, const keel_event*), void* user) {
        return failure_of([&] {
            of(analysis).model.plan.reader.for_each_in(
                analysis->process, order,
                [&](const keel_event& event) { return visit(user, &event) == 0; },
                of(analysis).types_again_);
        });
    };
    lasting_memory = [](const keel_analysis* analysis, const char* name, uint32_t index,
                        size_t* bytes) {
        const void* block = nullptr;
        guard(analysis, [&](Session& self) {
            auto& [known_name, blocks] = self.lasting_;
            if (known_name != name)
                self.lasting_ = {name, self.model.plan.reader.lasting_memory(self.process, name)};
            if (index >= blocks.size()) return;
            block = blocks[index].data();
            *bytes = blocks[index].size();
        });
        return block;
    };
}

}  // namespace keel::analysis
