// An OTF2 archive, laid out like Score-P's, for Vampir and the other tools that read those.
#include <base/output.hpp>
#include <exporting/exporter.hpp>

#include "archive.hpp"
#include "copies.hpp"
#include "fields.hpp"
#include "locations.hpp"
#include "messages.hpp"
#include "regions.hpp"
#include "teams.hpp"

namespace keel::otf2 {
namespace {

namespace fs = std::filesystem;

/// Turns Keel's events, which must come in the order of time, into definitions and records.
class Converter {
public:
    Converter(const keel_trace& trace, Definitions& definitions, Spool& spool, Omissions& omissions)
        : trace_(trace),
          spool_(spool),
          omissions_(omissions),
          ranks_(trace),
          locations_(trace, ranks_, definitions, omissions),
          regions_(trace, definitions, omissions),
          fields_(trace, definitions, omissions),
          messages_(ranks_, definitions, omissions),
          teams_(definitions),
          copies_(trace, definitions) {}

    void add(const keel_event& event) {
        if (event.schema->shape == KEEL_SHAPE_DESCRIPTION) return;
        if (event.schema->shape == KEEL_SHAPE_COUNTER) return add_counter(event);
        if (ranks_.fields(event).is_request() && add_to_mpi_call(event)) return;
        if (!is_open(event) || !is_gpu_work(*event.schema)) return add_span(event);
        // Its begin is when it was queued. It may never have run, so it must not look like work.
        keel_event untimed = event;
        untimed.flags |= KEEL_EVENT_UNTIMED;
        add_span(untimed);
    }

    void finish() {
        for (OTF2_LocationRef location = 0; location < open_spans_.size(); ++location)
            while (!open_spans_[location].empty()) leave(location);
        messages_.finish();
        teams_.finish();
    }

private:
    struct OpenSpan {
        keel_id id;
        uint64_t end_ns;
        bool never_ended;  // it encloses all that follows, whatever `end_ns` says
        bool is_mpi_call;
        Records leave;
    };

    static bool is_gpu_work(const keel_schema& schema) {
        return exporting::runs_on_gpu(exporting::activity_of(schema)) ||
               schema.meaning == KEEL_MEANING_FILL;
    }

    /// An instant is a region that is left as soon as it is entered.
    void add_span(const keel_event& event) {
        const OTF2_LocationRef location = locations_.of(event);
        leave_ended_spans(location, event.begin_ns);
        const Regions::Entry& region = regions_.of(event);
        const bool is_untimed = (event.flags & KEEL_EVENT_UNTIMED) != 0;
        OpenSpan span{event.id,
                      event.end_ns,
                      is_open(event) && exporting::has_length(event),
                      ranks_.fields(event).is_call(),
                      {}};
        records_.clear();
        if (span.is_mpi_call)
            messages_.add_call(event, region.function, location, records_);
        else if (!is_untimed)
            add_records_for_meaning(event, region, location);

        Records& enter = records_.before_enter;
        fields_.add_attributes(event, enter);
        if (is_untimed) {
            ++omissions_[Omission::untimed_work];
            fields_.add_flag("times_unknown", enter);
        } else if (span.never_ended) {
            ++omissions_[Omission::unfinished_span];
            fields_.add_flag("never_ended", enter);
            span.end_ns = trace_.process(&trace_, event.process)->alive_ns;
        }
        spool_.append(location, event.begin_ns,
                      enter.add(Record::enter, region.region).add(records_.after_enter));
        if (span.is_mpi_call && !span.never_ended) spool_.set_mark(location);
        span.leave.add(records_.before_leave)
            .add(Record::leave, region.region)
            .add(records_.after_leave);
        open_spans_[location].push_back(std::move(span));
    }

    void add_records_for_meaning(const keel_event& event, const Regions::Entry& region,
                                 OTF2_LocationRef location) {
        const bool is_openmp = region.paradigm == OTF2_PARADIGM_OPENMP;
        if (region.meaning == KEEL_MEANING_COPY) {
            copies_.add(event, region.paradigm, location, locations_.main_thread(event.process),
                        records_);
        } else if (is_openmp && event.schema->meaning == KEEL_MEANING_REGION) {
            teams_.add_region(event, location, open_spans_[location].size(), records_);
        } else if (is_openmp && region.meaning == KEEL_MEANING_WORK) {
            teams_.add_member(event, location, records_);
        } else if (region.paradigm == OTF2_PARADIGM_MEASUREMENT_SYSTEM) {
            records_.after_enter.add(Record::measurement, OTF2_MEASUREMENT_OFF);
            records_.before_leave.add(Record::measurement, OTF2_MEASUREMENT_ON);
        }
    }

    void add_counter(const keel_event& event) {
        const OTF2_LocationRef location = locations_.of(event);
        leave_ended_spans(location, event.begin_ns);
        Records readings;
        fields_.add_metrics(event, location, readings);
        spool_.append(location, event.begin_ns, readings);
    }

    /// Returns false if the call is not in the export.
    bool add_to_mpi_call(const keel_event& request) {
        const std::optional<Messages::Addition> addition = messages_.add_request(request);
        if (!addition) return false;
        leave_ended_spans(addition->location, request.begin_ns, request.parent);
        spool_.insert_at_mark(addition->location, addition->at_begin);
        spool_.append(addition->location, request.begin_ns, addition->at_end);
        return true;
    }

    /// Leaves the spans that have ended by `now_ns`, up to the one with the ID `kept`.
    void leave_ended_spans(OTF2_LocationRef location, uint64_t now_ns, keel_id kept = KEEL_NONE) {
        if (location >= open_spans_.size()) open_spans_.resize(location + 1);
        const std::vector<OpenSpan>& spans = open_spans_[location];
        while (!spans.empty() && !spans.back().never_ended && spans.back().end_ns <= now_ns &&
               spans.back().id != kept)
            leave(location);
    }

    void leave(OTF2_LocationRef location) {
        const OpenSpan& span = open_spans_[location].back();
        if (span.is_mpi_call) spool_.clear_mark(location);
        spool_.append(location, span.end_ns, span.leave);
        open_spans_[location].pop_back();
    }

    const keel_trace& trace_;
    Spool& spool_;
    Omissions& omissions_;
    Ranks ranks_;
    Locations locations_;
    Regions regions_;
    FieldWriter fields_;
    Messages messages_;
    Teams teams_;
    Copies copies_;
    std::vector<std::vector<OpenSpan>> open_spans_;  // by location, the innermost last
    SpanRecords records_;
};

/// `path` is the anchor file if it ends in ".otf2", and otherwise a folder for "traces.otf2".
void write_otf2(Host host, const keel_trace& trace, const std::string& path) {
    const fs::path given = fs::absolute(path);
    const bool is_anchor = given.extension() == ".otf2" && !fs::is_directory(given);
    Spool spool = base::writing(path, [&] { return Spool(given.parent_path()); });
    Definitions definitions;
    Omissions omissions;
    try {
        Converter converter(trace, definitions, spool, omissions);
        for_each_event(trace, KEEL_ORDER_TIME,
                       [&](const keel_event& event) { converter.add(event); });
        converter.finish();
    } catch (const std::system_error& error) {
        base::fail_to_write(path, error.code().message());
    }

    std::string description = "Exported from a Keel trace";
    for (const std::string& line : omissions.describe()) description += "; " + line;
    base::writing(path, [&] {
        write_archive(is_anchor ? given.parent_path() : given,
                      is_anchor ? given.stem().string() : "traces", description, definitions,
                      spool);
    });
    for (const std::string& line : omissions.describe()) host.log(KEEL_LOG_WARNING, line);
}

}  // namespace
}  // namespace keel::otf2

KEEL_BUILTIN_EXPORTER("otf2", keel::otf2::write_otf2, "otf2", false,
                      "An OTF2 archive, with ranks, threads, GPU streams and messages, for Vampir")
