// Perfetto's native format: what each event of a trace becomes.
#include <cmath>
#include <exporting/arrows.hpp>
#include <exporting/exporter.hpp>
#include <exporting/timeline.hpp>
#include <optional>

#include "compressed_file.hpp"
#include "dictionary.hpp"
#include "message_arrows.hpp"
#include "path_track.hpp"
#include "samples.hpp"
#include "sequence.hpp"

namespace keel::perfetto {
namespace {

using namespace base;
using namespace exporting;

/// A sink for render_value that adds a DebugAnnotation to an event, unless there is no value.
struct Annotation {
    Message& event;
    uint64_t key;
    Dictionary& dictionary;
    const keel_location*& first_location;
    bool in_list = false;
    std::optional<Message> message{};

    template <class Fill>
    void add(Fill fill) {
        if (!message)
            message.emplace(event, track_event::debug_annotations)
                .add_varint(debug_annotation::name_iid, key);
        if (!in_list) return fill(*message);
        Message item(*message, debug_annotation::array_values);
        fill(item);
    }
    [[gnu::always_inline]] void add_varint(uint32_t field, uint64_t value) {
        if (in_list) return add([=](Message& to) { to.add_varint(field, value); });
        event.add_pair(track_event::debug_annotations, debug_annotation::name_iid, key, field,
                       value);
    }

    void null() {}
    void boolean(bool value) { add_varint(debug_annotation::bool_value, value); }
    void integer(uint64_t value) {
        // The trace processor would show these as negative.
        if (value > INT64_MAX) return text(std::to_string(value).c_str());
        add_varint(debug_annotation::uint_value, value);
    }
    void integer(int64_t value) {
        add_varint(debug_annotation::int_value, static_cast<uint64_t>(value));
    }
    void real(double value) {
        add([=](Message& to) { to.add_double(debug_annotation::double_value, value); });
    }
    void address(uint64_t value) { add_varint(debug_annotation::pointer_value, value); }
    void text(const char* value) {
        add([=](Message& to) { to.add_text(debug_annotation::string_value, value); });
    }
    void symbol(const char* value) {
        add_varint(debug_annotation::string_value_iid, dictionary.value(value));
    }
    void code(uint64_t /*address*/, const keel_location& location) {
        if (first_location == nullptr && *location.file != '\0') first_location = &location;
        symbol(location.text);
    }
    void begin_list() { in_list = true; }
    void item() {}
    void end_list() {}
};

class Writer {
public:
    Writer(const keel_trace& trace, Arrows& arrows, const MessageArrows& messages,
           CompressedFile& out)
        : trace_(trace),
          arrows_(arrows),
          messages_(messages),
          sequence_(out),
          samples_(out),
          timeline_(trace),
          dictionary_(0) {}

    void write(const keel_event& event) {
        if (is_slice(*event.schema))
            write_slice(event);
        else if (event.schema->shape == KEEL_SHAPE_COUNTER)
            write_readings(event);
    }

    void write(const keel_sample& sample) {
        if (sample.activity != KEEL_RUNNING) return;
        const Row& thread = timeline_.place(sample);
        timeline_.for_each_new_row([this](const Row& added) { describe(added); });
        samples_.write(sample, thread);
    }

    void finish() {
        sequence_.end_slices_until(UINT64_MAX);
        if (!sequence_.started())
            sequence_.clear_state(uuid_of(0), 0);  // no reader takes an empty file
    }

private:
    /// Every dictionary starts with these keys, so their numbers are fixed.
    static constexpr std::array own_keys = {"correlation_id", "caused_by", "external_id"};
    static constexpr uint64_t id_key = 1, cause_key = 2, external_key = 3;

    static uint64_t uuid_of(uint32_t row_index) { return uint64_t{row_index} + 1; }

    /// Writes what must come before an event on this row.
    [[gnu::always_inline]] void prepare(const Row& row, uint64_t time_ns) {
        sequence_.end_slices_until(time_ns);
        if (!sequence_.started() || dictionary_.full()) [[unlikely]]
            start_afresh(row, time_ns);
        timeline_.for_each_new_row([this](const Row& added) { describe(added); });
    }

    [[gnu::noinline]] void start_afresh(const Row& row, uint64_t time_ns) {
        sequence_.clear_state(uuid_of(row.index), time_ns);
        dictionary_ = Dictionary(trace_.schema_count);
        for (const char* key : own_keys) dictionary_.key(key);
    }

    void write_slice(const keel_event& event) {
        const Row& row = timeline_.place(event);
        prepare(row, event.begin_ns);
        const bool span = has_length(event);
        Dictionary::Entry& name = dictionary_.entry(event.name);
        constexpr size_t own_fields = 6;
        const size_t room_bytes = (event.schema->field_count + own_fields) * most_field_bytes;

        // What repeats comes first, and the IDs last, so that compression finds long matches.
        char* at = sequence_.open_event(span ? track_event::slice_begin : track_event::instant,
                                        uuid_of(row.index), room_bytes);
        if (name.schema == event.schema && has_only_its_name(event)) {
            std::memcpy(at, name.encoded.data(), name.encoded.size());
            at += name.encoded_bytes;
        } else {
            at = put_description(at, room_bytes, event, name);
        }
        at = put_ids(at, event);
        if (arrows_.any()) at = put_arrows(at, event);
        if (messages_.any() && MessageArrows::may_have_any(event))
            at = put_messages(at, event, row);
        sequence_.close_event(at, event.begin_ns, dictionary_.take_news());
        if (span && !is_open(event)) sequence_.end_slice_later(uuid_of(row.index), event.end_ns);
    }

    /// This is all that can differ among the events of a schema that `remember` has accepted.
    static bool has_only_its_name(const keel_event& event) {
        return event.schema->field_count == 0 || event.values[0].text == event.name;
    }

    static void remember(Dictionary::Entry& name, const keel_schema* schema,
                         std::string_view encoded) {
        if (encoded.size() > name.encoded.size()) return;
        name.schema = schema;
        name.encoded_bytes = encoded.copy(name.encoded.data(), encoded.size());
    }

    /// The event's category, name and fields.
    [[gnu::noinline]] char* put_description(char* at, size_t room_bytes, const keel_event& event,
                                            Dictionary::Entry& name) {
        const Dictionary::SchemaWords& words = dictionary_.words(event);
        const char* start = at;
        at = put_number(at, track_event::category_iids, words.category);
        at = put_number(at, track_event::name_iid, dictionary_.name(name, event.name));
        const keel_location* location = nullptr;
        for (uint32_t i = 0; const auto [key, form] : words.fields) {
            const keel_value value = event.values[i];
            if (form == FieldForm::number && value.i64 >= 0)  // KEEL_NONE is negative
                at = put_argument(at, key, debug_annotation::uint_value, value.u64);
            else if (form == FieldForm::label && value.text == event.name)
                at = put_argument(at, key, debug_annotation::string_value_iid,
                                  dictionary_.value(name, event.name));
            else
                at = put_any_field(at, room_bytes, event, i, key, location);
            ++i;
        }
        const bool is_bare = words.fields.empty() ||
                             (words.fields.size() == 1 && words.fields[0].form == FieldForm::label);
        if (is_bare && has_only_its_name(event)) remember(name, event.schema, {start, at});
        if (location == nullptr) return at;
        return put_number(at, track_event::source_location_iid, dictionary_.location(*location));
    }

    [[gnu::noinline]] char* put_any_field(const char* at, size_t room_bytes,
                                          const keel_event& event, uint32_t index, uint64_t key,
                                          const keel_location*& location) {
        return sequence_.add_fields(at, room_bytes, [&](Message& message) {
            Annotation annotation{message, key, dictionary_, location};
            if (keel_schema_field(event.schema, index)->role != KEEL_ROLE_FLAGS)
                return render_value(trace_, event, index, annotation);
            flag_names_.clear();  // one line reads better than an array
            render_value(trace_, event, index, PlainValue{flag_names_});
            if (flag_names_.size() != 0) annotation.symbol(flag_names_.c_str());
        });
    }

    [[gnu::always_inline]] char* put_ids(char* at, const keel_event& event) const {
        at = put_argument(at, id_key, debug_annotation::uint_value, event.id);
        if ((event.flags & KEEL_EVENT_CAUSED) != 0)
            at = put_argument(at, cause_key, debug_annotation::uint_value, event.parent);
        if (event.external_id != 0)
            at = put_argument(at, external_key, debug_annotation::uint_value, event.external_id);
        return at;
    }

    [[gnu::noinline]] char* put_arrows(const char* at, const keel_event& event) {
        return sequence_.add_fields(at, 0, [&](Message& message) {
            arrows_.arriving(event, [&](uint64_t id) {
                message.add_fixed64(track_event::terminating_flow_ids, id);
            });
            arrows_.leaving(event,
                            [&](uint64_t id) { message.add_fixed64(track_event::flow_ids, id); });
        });
    }

    [[gnu::noinline]] char* put_messages(const char* at, const keel_event& call, const Row& row) {
        messages_.arriving(call, [&](uint64_t id) {
            sequence_.end_arrow_later(uuid_of(row.index), call.end_ns, id);
        });
        return sequence_.add_fields(at, 0, [&](Message& message) {
            messages_.leaving(call,
                              [&](uint64_t id) { message.add_fixed64(track_event::flow_ids, id); });
        });
    }

    [[gnu::always_inline]] static char* put_argument(char* at, uint64_t key, uint32_t field,
                                                     uint64_t value) {
        return put_pair(at, track_event::debug_annotations, debug_annotation::name_iid, key, field,
                        value);
    }

    [[gnu::noinline]] void write_readings(const keel_event& event) {
        timeline_.for_each_reading(event, [&](const Row& row, auto& field, keel_value value) {
            write_reading(event, row, field, value);
        });
    }

    void write_reading(const keel_event& event, const Row& row, const keel_field& field,
                       keel_value value) {
        const double real = as_real(field, value);
        if (!std::isfinite(real)) return;  // would spoil the graph's scale
        prepare(row, event.begin_ns);
        const char* at = sequence_.open_event(track_event::counter, uuid_of(row.index), 0);
        const auto add_value = [&](Message& message) {
            if (needs_real(field, value))
                message.add_double(track_event::double_counter_value, real);
            else
                message.add_varint(track_event::counter_value, value.u64);
        };
        sequence_.close_event(sequence_.add_fields(at, 0, add_value), event.begin_ns);
    }

    [[gnu::noinline]] void describe(const Row& row) {
        sequence_.write_packet([&](Message& packet) {
            Message track(packet, trace_packet::track_descriptor);
            track.add_varint(track_descriptor::uuid, uuid_of(row.index));
            if (row.kind == Row::Kind::process) return describe_process(track, row);
            track.add_varint(track_descriptor::parent_uuid, uuid_of(row.parent));
            if (row.kind == Row::Kind::thread) return describe_thread(track, row);
            // Viewers show sibling rows of one name as one track.
            track.add_text(track_descriptor::name, row.title);
            if (row.kind == Row::Kind::counter) describe_counter(track, row);
        });
    }

    void describe_process(Message& track, const Row& row) {
        Message message(track, track_descriptor::process);
        message.add_varint(process_descriptor::pid, row.pid);
        message.add_text(process_descriptor::process_name, row.title);
        const keel_process& process = timeline_.process(row.process);
        for (uint32_t i = 0; i < process.argument_count; ++i)
            message.add_text(process_descriptor::cmdline, process.arguments[i]);
    }

    static void describe_thread(Message& track, const Row& row) {
        Message message(track, track_descriptor::thread);
        message.add_varint(thread_descriptor::pid, row.pid);
        message.add_varint(thread_descriptor::tid, row.tid);
        message.add_text(thread_descriptor::thread_name, row.title);
    }

    void describe_counter(Message& track, const Row& row) {
        using namespace counter_descriptor;
        const std::string_view name = row.unit != nullptr ? row.unit : "";
        const Unit known = name == "ns" ? time_ns : name == "bytes" ? size_bytes : unspecified;
        Message message(track, track_descriptor::counter);
        message.add_varint(unit, known);
        if (known == unspecified && !name.empty()) message.add_text(unit_name, name);
    }

    const keel_trace& trace_;
    Arrows& arrows_;
    const MessageArrows& messages_;
    Sequence sequence_;
    SampleSequence samples_;
    Timeline timeline_;
    Dictionary dictionary_;
    Text flag_names_;
};

void write_trace(Host host, const keel_trace& trace, const std::string& path) {
    CompressedFile out(path);
    Arrows arrows(trace);
    bool communicates = false;
    for_each_event(trace, KEEL_ORDER_ANY_BEFORE_TIME, [&](const keel_event& event) {
        arrows.count(event);
        communicates |= MessageArrows::may_have_any(event);
    });
    arrows.warn_of_omissions(host);
    MessageArrows messages;
    if (communicates && host.option("messages").integer != 0) messages.find(host, trace);
    Writer writer(trace, arrows, messages, out);
    for_each_event(trace, KEEL_ORDER_TIME, [&](const keel_event& event) { writer.write(event); });
    writer.finish();
    for_each_sample(trace, [&](const keel_sample& sample) { writer.write(sample); });
    if (host.option("critical_path").integer != 0) {
        PathTrack path_track(out);
        for_each_path_step(trace, [&](const keel_path_step& step) { path_track.write(step); });
        path_track.finish();
    }
    out.commit();
}

constexpr keel_option options[] = {
    option("messages", KEEL_OPTION_BOOL, "true", "Draw an arrow for each message between ranks"),
    option("critical_path", KEEL_OPTION_BOOL, "false", "Add a track that shows the critical path")};

}  // namespace
}  // namespace keel::perfetto

KEEL_BUILTIN_EXPORTER("perfetto", keel::perfetto::write_trace, "trace.pftrace", false,
                      "A timeline for Perfetto, in its native format",
                      .options = keel::perfetto::options)
