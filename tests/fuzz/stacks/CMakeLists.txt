# The corpus is a small library, laid out in its file as it is in memory.
set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus)
add_custom_command(OUTPUT ${corpus}/library DEPENDS seed.c VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory ${corpus}
  COMMAND ${CMAKE_C_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/seed.c -o ${corpus}/library -O2 -shared -fPIC
          -nostdlib -s -Wl,--build-id,--hash-style=both,--omagic,--no-warn-rwx-segments,--eh-frame-hdr)
keel_add_fuzzer(stacks "any library, unwind table or Python memory can be walked" fuzz.cpp ${corpus}/library
                CORPUS ${corpus} RUNS 3000 LIBRARIES keel_stacks)
