add_test(NAME "event-reference: docs/events.md lists what the plugins declare"
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_event_reference.py
                 $<TARGET_FILE:keel-cli>)
