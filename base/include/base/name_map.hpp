// A map from names, for looking up one with every event.
#pragma once

#include <array>
#include <base/text.hpp>

namespace keel::base {

/// A name mostly comes from the address that it came from before, and a kernel's is hundreds of
/// bytes long. So the address gives a guess, which one comparison confirms.
template <class Value, class Map = TextMap<Value>>
class NameMap {
public:
    NameMap() = default;
    NameMap(NameMap&&) noexcept = default;
    NameMap& operator=(NameMap&&) noexcept = default;

    /// Null if it is not there.
    Value* find(const char* name) {
        auto*& guess = guesses_[reinterpret_cast<uintptr_t>(name) * 0x9e3779b97f4a7c15 >> 57];
        if (guess == nullptr || !is_same(guess->first, name)) [[unlikely]] {
            const auto found = map_.find(std::string_view(name));
            if (found == map_.end()) return nullptr;
            guess = &*found;
        }
        return &guess->second;
    }
    Value& operator[](const char* name) {
        Value* known = find(name);
        return known != nullptr ? *known : map_[name];
    }

    [[nodiscard]] size_t size() const { return map_.size(); }
    [[nodiscard]] auto begin() const { return map_.begin(); }
    [[nodiscard]] auto end() const { return map_.end(); }

private:
    /// For a short name, the call of strcmp would cost more than the comparison.
    static bool is_same(const std::string& known, const char* name) {
        if (known.size() > 8) return std::strcmp(known.c_str(), name) == 0;
        for (const char letter : known)
            if (letter != *name++) return false;
        return *name == '\0';
    }

    Map map_;
    std::array<typename Map::value_type*, 128> guesses_{};
};

}  // namespace keel::base
