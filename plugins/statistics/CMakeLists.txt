keel_builtin_plugin(statistics ON_REQUEST plugin.cpp tallies.cpp)
