// One JSON object for each event, in the order of time.
#include <base/output.hpp>
#include <exporting/exporter.hpp>
#include <exporting/json.hpp>
#include <exporting/tracks.hpp>
#include <utility>

namespace {

using namespace keel;
using namespace keel::base;
using namespace keel::exporting;

class JsonlWriter {
public:
    JsonlWriter(const keel_trace& trace, Text& out)
        : trace_(trace), out_(out), places_(trace), arguments_(trace) {
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            kinds_.push_back("{\"kind\":" + json_string(trace.schema(&trace, type)->kind) +
                             ",\"name\":");
        for (uint32_t index = 0; index < trace.process_count; ++index) {
            const keel_process& process = *trace.process(&trace, index);
            Text keys;
            keys << ",\"host\":" << json_string(process.host) << ",\"pid\":" << process.pid
                 << ",\"rank\":" << (process.rank < 0 ? "null" : std::to_string(process.rank))
                 << ",\"process\":" << json_string(process.key) << ",\"tid\":";
            processes_.push_back(keys.str());
        }
    }

    void write(const keel_event& event) {
        JsonValue value{out_};
        append_json_string(out_ << kinds_[event.type], event.name);
        out_ << processes_[event.process] << event.tid << ",\"track\":";
        write_track(event);
        out_ << ",\"begin_ns\":" << event.begin_ns << ",\"end_ns\":";
        is_open(event) ? value.null() : value.integer(event.end_ns);
        out_ << ",\"id\":" << event.id << ",\"parent\":";
        value.integer_or_null(event.parent);
        if (event.external_id != 0) out_ << ",\"external_id\":" << event.external_id;
        arguments_.append(out_ << ",\"args\":{", event);
        out_ << "}}\n";
    }

private:
    void write_track(const keel_event& event) {
        const Place place = places_.of(event);
        if (place.on_thread()) return JsonValue{out_}.null();
        const TrackFields& fields = places_.fields(event.type);
        char separator = '{';
        const auto key = [&](std::string_view text) -> Text& {
            return out_ << std::exchange(separator, ',') << text;
        };
        const auto part = [&](std::string_view text, int field) {
            if (field >= 0)
                render_value(trace_, event, static_cast<uint32_t>(field), JsonValue{key(text)});
        };
        part("\"agent\":", fields.agent);
        part("\"queue\":", fields.queue);
        part("\"stream\":", fields.stream);
        if (fields.named) append_json_string(key("\"name\":"), place.name);
        out_ << '}';
    }

    const keel_trace& trace_;
    Text& out_;
    Places places_;
    JsonArguments arguments_;
    // The text that every event of a schema, or of a process, repeats.
    std::vector<std::string> kinds_;
    std::vector<std::string> processes_;
};

void write_jsonl(keel::Host /*host*/, const keel_trace& trace, const std::string& path) {
    Output out(path);
    JsonlWriter writer(trace, out);
    keel::for_each_event(trace, KEEL_ORDER_TIME, [&](const keel_event& event) {
        writer.write(event);
        out.drain();
    });
    out.commit();
}

}  // namespace

KEEL_BUILTIN_EXPORTER("jsonl", write_jsonl, "trace.jsonl", true,
                      "One JSON object a line, for scripts, jq and DuckDB")
