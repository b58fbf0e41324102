// Which GPUs each runtime shows, and in what order. There are two stages, each with its own
// grammar: ROCr selects from the usable GPUs, and CLR (HIP and OpenCL) selects from ROCr's result.
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "files.hpp"
#include "machine.hpp"

namespace keel::topology {
namespace {

using Gpus = std::vector<Node*>;

std::optional<std::string> variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

/// CLR takes off enclosing quotes. With nothing between them the variable counts as unset, whereas
/// an empty value hides every GPU.
std::optional<std::string> clr_variable(const char* name) {
    std::optional<std::string> value = variable(name);
    const std::string_view text = value ? trim(*value) : "";
    if (text.size() < 2 || text.front() != '"' || text.back() != '"') return value;
    if (text.size() == 2) return std::nullopt;
    return std::string(text.substr(1, text.size() - 2));
}

bool is_loaded(const char* library) {
    const auto matches = [](dl_phdr_info* info, size_t, void* name) {
        const std::string_view file = basename(info->dlpi_name);
        return int{file.starts_with(static_cast<const char*>(name))};
    };
    return dl_iterate_phdr(matches, const_cast<char*>(library)) != 0;
}

bool holds(const Gpus& gpus, const Node* gpu) {
    return std::find(gpus.begin(), gpus.end(), gpu) != gpus.end();
}

std::string upper(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return result;
}

void note_end(Notes& notes, const char* name, std::string_view entry, const char* fault) {
    // "-1" is the usual way to end a list on purpose.
    if (entry == "-1") return;
    notes.add(std::string(name) + ": \"" + std::string(entry) + "\" " + fault +
              ", so the runtime ignores it and all that follows");
}

/// A number in any of C's bases, or the start of exactly one UUID, in either case.
Node* rocr_entry(std::string_view written, const Gpus& gpus) {
    const std::string entry = upper(written);
    if (entry.front() != 'G') {
        char* end = nullptr;
        const auto index = static_cast<uint32_t>(std::strtol(entry.c_str(), &end, 0));
        return *end == '\0' && index < gpus.size() ? gpus[index] : nullptr;
    }
    const auto matches = [&](const Node* gpu) { return upper(gpu->uuid).starts_with(entry); };
    constexpr size_t min_uuid_prefix = std::string_view("GPU-0").size();
    if (entry.size() < min_uuid_prefix || std::count_if(gpus.begin(), gpus.end(), matches) != 1)
        return nullptr;
    return *std::find_if(gpus.begin(), gpus.end(), matches);
}

Gpus rocr_selection(const std::optional<std::string>& list, const Gpus& gpus, Notes& notes) {
    constexpr const char* name = "ROCR_VISIBLE_DEVICES";
    if (!list) return gpus;
    Gpus chosen;
    for (std::string_view rest = *list; !rest.empty() && chosen.size() < gpus.size();) {
        const std::string_view entry = trim(take_until(rest, ','));
        if (entry.empty()) {
            notes.add(std::string(name) + " has an empty entry, which makes hsa_init fail");
            return {};
        }
        Node* gpu = rocr_entry(entry, gpus);
        if (gpu == nullptr || holds(chosen, gpu)) {
            note_end(notes, name, entry, gpu == nullptr ? "names no single GPU" : "is a repeat");
            break;
        }
        chosen.push_back(gpu);
    }
    return chosen;
}

/// A plain decimal, or the start of a UUID in lower case, for the first GPU that has it.
Node* clr_entry(std::string_view entry, const Gpus& gpus) {
    if (entry.starts_with("GPU-"))
        for (Node* gpu : gpus)
            if ((gpu->uuid.empty() ? "GPU-XX" : gpu->uuid).starts_with(entry)) return gpu;
    const uint64_t index = parse_number(entry);
    return index < gpus.size() && entry == std::to_string(index) ? gpus[index] : nullptr;
}

Gpus clr_selection(const char* name, const std::optional<std::string>& list, const Gpus& gpus,
                   Notes& notes) {
    if (!list || gpus.empty()) return gpus;
    std::string_view rest = *list;
    Gpus chosen;
    while (!rest.empty()) {
        const std::string_view entry = take_until(rest, ',');
        Node* gpu = clr_entry(entry, gpus);
        if (gpu == nullptr) {
            note_end(notes, name, entry, "names none of the GPUs that HSA shows");
            break;
        }
        if (!holds(chosen, gpu)) chosen.push_back(gpu);
    }
    return chosen;
}

void number(const Gpus& gpus, uint64_t keel_agent::* device, uint64_t runtimes) {
    for (size_t i = 0; i < gpus.size(); ++i) {
        gpus[i]->agent.*device = i;
        gpus[i]->agent.runtime_visibility |= runtimes;
    }
}

std::string label_of(const Node& node, uint64_t device) {
    if (device != KEEL_NONE) return "GPU " + std::to_string(device);
    if (node.agent.type == KEEL_AGENT_CPU)
        return "CPU " + std::to_string(node.agent.logical_node_type_id);
    return "hidden GPU (node " + std::to_string(node.agent.node_id) + ")";
}

}  // namespace

Selection Selection::of_this_process() {
    Selection selection{variable("ROCR_VISIBLE_DEVICES"), clr_variable("HIP_VISIBLE_DEVICES"),
                        clr_variable("CUDA_VISIBLE_DEVICES"), clr_variable("GPU_DEVICE_ORDINAL")};
    // OpenMP offload sits directly on HSA, and numbers as it does.
    if (is_loaded("libamdhip64"))
        selection.numbering = &keel_agent::hip_device;
    else if (is_loaded("libamdocl64"))
        selection.numbering = &keel_agent::opencl_device;
    return selection;
}

void apply_selection(const Selection& selection, Machine& machine) {
    constexpr uint64_t on_hip = KEEL_RUNTIME_HIP | KEEL_RUNTIME_RCCL | KEEL_RUNTIME_ROCDECODE;
    Gpus usable;
    for (Node& node : machine.nodes) {
        keel_agent& agent = node.agent;
        agent.hsa_device = agent.hip_device = agent.opencl_device = KEEL_NONE;
        agent.runtime_visibility =
            agent.type == KEEL_AGENT_CPU ? KEEL_RUNTIME_HSA | on_hip | KEEL_RUNTIME_OPENCL : 0;
        if (node.has_gpu() && node.usable) usable.push_back(&node);
    }
    Notes& notes = machine.notes;
    const Gpus hsa = rocr_selection(selection.rocr, usable, notes);
    number(hsa, &keel_agent::hsa_device, KEEL_RUNTIME_HSA);
    number(selection.hip ? clr_selection("HIP_VISIBLE_DEVICES", selection.hip, hsa, notes)
                         : clr_selection("CUDA_VISIBLE_DEVICES", selection.cuda, hsa, notes),
           &keel_agent::hip_device, on_hip);
    number(clr_selection("GPU_DEVICE_ORDINAL", selection.ordinal, hsa, notes),
           &keel_agent::opencl_device, KEEL_RUNTIME_OPENCL);
    for (Node& node : machine.nodes) node.label = label_of(node, node.agent.*selection.numbering);
}

}  // namespace keel::topology
