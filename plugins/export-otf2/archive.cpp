#include "archive.hpp"

#include <bit>
#include <memory>
#include <set>

namespace keel::otf2 {
namespace {

/// The library reports some failures only to its error callback, such as a failed last write.
OTF2_ErrorCode first_error = OTF2_SUCCESS;

OTF2_ErrorCode remember_error(void* /*user*/, const char* /*file*/, uint64_t /*line*/,
                              const char* /*function*/, OTF2_ErrorCode code, const char* /*format*/,
                              va_list /*arguments*/) {
    if (first_error == OTF2_SUCCESS && code > OTF2_SUCCESS) first_error = code;
    return code;
}

void check(OTF2_ErrorCode code) {
    if (first_error != OTF2_SUCCESS) code = first_error;
    if (code != OTF2_SUCCESS) throw std::runtime_error(OTF2_Error_GetDescription(code));
}

template <class Handle>
Handle* checked(Handle* handle) {
    check(handle != nullptr ? OTF2_SUCCESS : OTF2_ERROR_INVALID);
    return handle;
}

/// With no callback after a flush, the library adds no BufferFlush record of its own.
constexpr OTF2_FlushCallbacks always_flush{[](void*, OTF2_FileType, OTF2_LocationRef, void*,
                                              bool) -> OTF2_FlushType { return OTF2_FLUSH; },
                                           nullptr};

/// A writer gets one chunk, and so flushes whenever that is full. By default it would hold 128 MB.
constexpr OTF2_MemoryCallbacks one_chunk_each{
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, uint64_t size) -> void* {
        if (*chunk != nullptr) return nullptr;
        return *chunk = operator new(size, std::nothrow);
    },
    [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) {
        operator delete(std::exchange(*chunk, nullptr));
    }};

/// Passes one location's records to the library.
class EventWriter {
public:
    EventWriter(OTF2_EvtWriter* writer, const Definitions& definitions)
        : writer_(writer), definitions_(definitions) {}

    void write(std::string_view bytes) {
        while (!bytes.empty()) check(write(operands_.decode(bytes)));
    }

private:
    /// Calls one of the library's functions. Its arguments after the time are the operands.
    template <class... Arguments>
    OTF2_ErrorCode call(OTF2_ErrorCode (*function)(OTF2_EvtWriter*, OTF2_AttributeList*,
                                                   OTF2_TimeStamp, Arguments...)) {
        // Braces evaluate from left to right.
        return std::apply(function, std::tuple{writer_, attributes_.get(), time_ns_,
                                               static_cast<Arguments>(operands_.next())...});
    }

    OTF2_ErrorCode write(Record record) {
        switch (record) {
            case Record::advance_time:
                time_ns_ += operands_.next();
                return OTF2_SUCCESS;
            case Record::attribute:
                return add_attribute();
            case Record::enter:
                return call(OTF2_EvtWriter_Enter);
            case Record::leave:
                return call(OTF2_EvtWriter_Leave);
            case Record::metric:
                return write_metric();
            case Record::measurement:
                return call(OTF2_EvtWriter_MeasurementOnOff);
            case Record::send:
                return call(OTF2_EvtWriter_MpiSend);
            case Record::receive:
                return call(OTF2_EvtWriter_MpiRecv);
            case Record::isend:
                return call(OTF2_EvtWriter_MpiIsend);
            case Record::isend_complete:
                return call(OTF2_EvtWriter_MpiIsendComplete);
            case Record::irecv_request:
                return call(OTF2_EvtWriter_MpiIrecvRequest);
            case Record::irecv:
                return call(OTF2_EvtWriter_MpiIrecv);
            case Record::request_cancelled:
                return call(OTF2_EvtWriter_MpiRequestCancelled);
            case Record::collective_begin:
                return call(OTF2_EvtWriter_MpiCollectiveBegin);
            case Record::collective_end:
                return call(OTF2_EvtWriter_MpiCollectiveEnd);
            case Record::icollective_request:
                return call(OTF2_EvtWriter_NonBlockingCollectiveRequest);
            case Record::icollective_complete:
                return call(OTF2_EvtWriter_NonBlockingCollectiveComplete);
            case Record::fork:
                return OTF2_EvtWriter_ThreadFork(writer_, nullptr, time_ns_, OTF2_PARADIGM_OPENMP,
                                                 operands_.next32());
            case Record::join:
                return OTF2_EvtWriter_ThreadJoin(writer_, nullptr, time_ns_, OTF2_PARADIGM_OPENMP);
            case Record::team_begin:
                return OTF2_EvtWriter_ThreadTeamBegin(writer_, nullptr, time_ns_, take_team());
            case Record::team_end:
                return OTF2_EvtWriter_ThreadTeamEnd(writer_, nullptr, time_ns_, take_team());
            case Record::put:
                return call(OTF2_EvtWriter_RmaPut);
            case Record::get:
                return call(OTF2_EvtWriter_RmaGet);
            case Record::transfer_complete:
                return call(OTF2_EvtWriter_RmaOpCompleteBlocking);
        }
        return OTF2_ERROR_INVALID_RECORD;
    }

    OTF2_ErrorCode add_attribute() {
        const OTF2_AttributeRef attribute = operands_.next32();
        // A schema may have two fields of one name, which OTF2 refuses.
        if (OTF2_AttributeList_TestAttributeByID(attributes_.get(), attribute)) return OTF2_SUCCESS;
        const OTF2_Type type = definitions_.attributes[attribute].type;
        const OTF2_AttributeValue value = type == OTF2_TYPE_STRING
                                              ? OTF2_AttributeValue{.stringRef = operands_.next32()}
                                              : OTF2_AttributeValue{.uint64 = operands_.next()};
        return OTF2_AttributeList_AddAttribute(attributes_.get(), attribute, type, value);
    }

    OTF2_ErrorCode write_metric() {
        const OTF2_MetricRef metric = operands_.next32();
        const OTF2_MetricValue value{.unsigned_int = operands_.next()};
        const MetricMember& member =
            definitions_.metric_members[definitions_.metrics[metric].member];
        return OTF2_EvtWriter_Metric(writer_, attributes_.get(), time_ns_, metric, 1, &member.type,
                                     &value);
    }

    OTF2_CommRef take_team() {
        const TeamHistory& history = definitions_.team_histories[operands_.next()];
        return std::prev(history.upper_bound(operands_.next()))->second;
    }

    OTF2_EvtWriter* writer_;
    const Definitions& definitions_;
    std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes_{
        checked(OTF2_AttributeList_New()), OTF2_AttributeList_Delete};
    Operands operands_;
    OTF2_TimeStamp time_ns_ = 0;
};

/// Returns the number of events of each location.
std::vector<uint64_t> write_events(OTF2_Archive* archive, const Definitions& definitions,
                                   Spool& spool) {
    std::vector<uint64_t> counts(definitions.locations.size());
    check(OTF2_Archive_OpenEvtFiles(archive));
    for (OTF2_LocationRef location = 0; location < counts.size(); ++location) {
        OTF2_EvtWriter* handle = checked(OTF2_Archive_GetEvtWriter(archive, location));
        EventWriter writer(handle, definitions);
        spool.read(location, [&](std::string_view bytes) { writer.write(bytes); });
        check(OTF2_EvtWriter_GetNumberOfEvents(handle, &counts[location]));
        check(OTF2_Archive_CloseEvtWriter(archive, handle));
    }
    check(OTF2_Archive_CloseEvtFiles(archive));

    // Readers expect a file of local definitions for each location, even an empty one.
    check(OTF2_Archive_OpenDefFiles(archive));
    for (OTF2_LocationRef location = 0; location < counts.size(); ++location)
        check(OTF2_Archive_CloseDefWriter(archive,
                                          checked(OTF2_Archive_GetDefWriter(archive, location))));
    check(OTF2_Archive_CloseDefFiles(archive));
    return counts;
}

struct ParallelParadigm {
    OTF2_Paradigm paradigm;
    const char* name;
    OTF2_ParadigmClass paradigm_class;
};
constexpr ParallelParadigm parallel_paradigms[] = {
    {OTF2_PARADIGM_MPI, "MPI", OTF2_PARADIGM_CLASS_PROCESS},
    {OTF2_PARADIGM_OPENMP, "OpenMP", OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN},
    {OTF2_PARADIGM_CUDA, "CUDA", OTF2_PARADIGM_CLASS_ACCELERATOR},
    {OTF2_PARADIGM_HIP, "HIP", OTF2_PARADIGM_CLASS_ACCELERATOR},
    {OTF2_PARADIGM_KOKKOS, "Kokkos", OTF2_PARADIGM_CLASS_ACCELERATOR}};

void write_regions(OTF2_GlobalDefWriter* writer, Definitions& definitions) {
    std::set<OTF2_Paradigm> used;
    for (uint32_t i = 0; i < definitions.regions.size(); ++i)
        used.insert(definitions.regions[i].paradigm);
    for (const auto& [paradigm, name, paradigm_class] : parallel_paradigms)
        if (used.contains(paradigm))
            check(OTF2_GlobalDefWriter_WriteParadigm(
                writer, paradigm, definitions.strings.add(name), paradigm_class));
    for (uint32_t i = 0; i < definitions.regions.size(); ++i) {
        const Region& region = definitions.regions[i];
        check(OTF2_GlobalDefWriter_WriteRegion(writer, i, region.name, region.name, region.kind,
                                               region.role, region.paradigm, OTF2_REGION_FLAG_NONE,
                                               region.file, region.line, region.line));
    }
    for (uint32_t i = 0; i < definitions.attributes.size(); ++i) {
        const auto& [name, unit, type] = definitions.attributes[i];
        check(OTF2_GlobalDefWriter_WriteAttribute(writer, i, name, unit, type));
    }
}

void write_system_tree(OTF2_GlobalDefWriter* writer, const Definitions& definitions,
                       const std::vector<uint64_t>& event_counts) {
    for (uint32_t i = 0; i < definitions.nodes.size(); ++i) {
        const auto& [name, class_name, domain, parent] = definitions.nodes[i];
        check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, i, name, class_name, parent));
        check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer, i, domain));
    }
    for (uint32_t i = 0; i < definitions.groups.size(); ++i) {
        const auto& [name, type, node, creator] = definitions.groups[i];
        check(OTF2_GlobalDefWriter_WriteLocationGroup(writer, i, name, type, node, creator));
    }
    for (uint64_t i = 0; i < definitions.locations.size(); ++i) {
        const auto& [name, type, group] = definitions.locations[i];
        check(OTF2_GlobalDefWriter_WriteLocation(writer, i, name, type, event_counts[i], group));
    }
}

void write_metrics(OTF2_GlobalDefWriter* writer, const Definitions& definitions) {
    for (uint32_t i = 0; i < definitions.metric_members.size(); ++i) {
        const auto& [name, kind, unit, type] = definitions.metric_members[i];
        check(OTF2_GlobalDefWriter_WriteMetricMember(writer, i, name, kind, OTF2_METRIC_TYPE_OTHER,
                                                     OTF2_METRIC_ABSOLUTE_POINT, type,
                                                     OTF2_BASE_DECIMAL, /*exponent=*/0, unit));
    }
    for (uint32_t i = 0; i < definitions.metrics.size(); ++i) {
        const Metric& metric = definitions.metrics[i];
        if (metric.recorder == OTF2_UNDEFINED_LOCATION)
            check(OTF2_GlobalDefWriter_WriteMetricClass(
                writer, i, 1, &metric.member, OTF2_METRIC_ASYNCHRONOUS, metric.recorder_kind));
        else
            check(OTF2_GlobalDefWriter_WriteMetricInstance(
                writer, i, metric.of_class, metric.recorder, OTF2_SCOPE_LOCATION_GROUP,
                definitions.locations[metric.recorder].group));
    }
}

void write_communicators(OTF2_GlobalDefWriter* writer, const Definitions& definitions) {
    OTF2_GroupRef next_group = 0;
    const auto write_group = [&](const Communicator& group) {
        check(OTF2_GlobalDefWriter_WriteGroup(
            writer, next_group, group.name, group.type, group.paradigm, group.flags,
            static_cast<uint32_t>(group.members.size()), group.members.data()));
        return next_group++;
    };
    for (const auto& [paradigm, locations] : definitions.participants) {
        Communicator all{Strings::empty, paradigm, OTF2_GROUP_TYPE_COMM_LOCATIONS};
        for (uint32_t i = 0; i < locations.size(); ++i) all.members.push_back(locations[i]);
        write_group(all);
    }
    for (uint32_t i = 0; i < definitions.communicators.size(); ++i) {
        const Communicator& communicator = definitions.communicators[i];
        check(OTF2_GlobalDefWriter_WriteComm(writer, i, communicator.name,
                                             write_group(communicator), OTF2_UNDEFINED_COMM,
                                             OTF2_COMM_FLAG_NONE));
    }
    for (uint32_t i = 0; i < definitions.windows.size(); ++i) {
        const OTF2_CommRef communicator = definitions.windows[i];
        check(OTF2_GlobalDefWriter_WriteRmaWin(writer, i,
                                               definitions.communicators[communicator].name,
                                               communicator, OTF2_RMA_WIN_FLAG_NONE));
    }
}

/// A chunk must hold the largest definition, which is a string or a group of all locations.
uint64_t definition_chunk_bytes(const Definitions& definitions) {
    constexpr uint64_t bytes_per_member = 10;
    constexpr uint64_t header_bytes = 1024;
    uint64_t largest = definitions.locations.size() * bytes_per_member;
    for (OTF2_StringRef i = 0; i < definitions.strings.size(); ++i)
        largest = std::max<uint64_t>(largest, definitions.strings.as_utf8(i).size());
    return std::clamp<uint64_t>(std::bit_ceil(largest + header_bytes), OTF2_CHUNK_SIZE_MIN,
                                OTF2_CHUNK_SIZE_MAX);
}

}  // namespace

void write_archive(const std::filesystem::path& folder, const std::string& name,
                   const std::string& description, Definitions& definitions, Spool& spool) {
    for (const ParallelParadigm& paradigm : parallel_paradigms)
        definitions.strings.add(paradigm.name);

    first_error = OTF2_SUCCESS;
    OTF2_Error_RegisterCallback(remember_error, nullptr);
    // After a failure the archive stays open, because closing it would try to write again.
    // A reader holds one chunk of events for each location, so those are as small as can be.
    OTF2_Archive* archive = checked(OTF2_Archive_Open(
        folder.c_str(), name.c_str(), OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
        definition_chunk_bytes(definitions), OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    check(OTF2_Archive_SetFlushCallbacks(archive, &always_flush, nullptr));
    check(OTF2_Archive_SetMemoryCallbacks(archive, &one_chunk_each, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    check(OTF2_Archive_SetCreator(archive, "Keel " KEEL_VERSION));
    check(OTF2_Archive_SetDescription(archive, description.c_str()));

    const std::vector<uint64_t> event_counts = write_events(archive, definitions, spool);

    OTF2_GlobalDefWriter* writer = checked(OTF2_Archive_GetGlobalDefWriter(archive));
    constexpr uint64_t ticks_per_second = 1'000'000'000;
    check(OTF2_GlobalDefWriter_WriteClockProperties(writer, ticks_per_second, spool.first_ns(),
                                                    spool.last_ns() - spool.first_ns(),
                                                    OTF2_UNDEFINED_TIMESTAMP));
    for (OTF2_StringRef i = 0; i < definitions.strings.size(); ++i)
        check(OTF2_GlobalDefWriter_WriteString(writer, i, definitions.strings.as_utf8(i).c_str()));
    write_system_tree(writer, definitions, event_counts);
    write_regions(writer, definitions);
    write_metrics(writer, definitions);
    write_communicators(writer, definitions);
    check(OTF2_Archive_Close(archive));
}

}  // namespace keel::otf2
