/* A few busy clients, whose daemon dies, stops and loses its socket again and again. */
#include "crowd.h"

TEST(nothing_goes_wrong_hangs_or_leaks_whatever_is_killed_or_stopped) {
    struct crowd crowd;
    crowd_open(&crowd, (struct crowd_plan){.clients = 8,
                                           .longest_pause_us = 2000,
                                           .mix = {.gpu_one_in = 3, .daemon_dies = true}});
    crowd_start(&crowd);
    for (int64_t event = 0; event < 190 + 5 * soak_seconds(); event++)
        crowd_disturb(&crowd);
    crowd_rest(&crowd);
    crowd_close(&crowd);
}
