keel_builtin_plugin(statistics ON_REQUEST arena.cpp plugin.cpp tallies.cpp)
