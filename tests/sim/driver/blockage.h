/* Work that does not end: cuStreamWaitValue32 holds up the whole GPU until a word of the host's memory is high enough.
 */
#ifndef SIM_BLOCKAGE_H
#define SIM_BLOCKAGE_H

#include <stdbool.h>

bool gpu_is_blocked(void);
void wait_until_unblocked(void);

/* A launch blocks once the queue behind a blockage is full. */
void take_room_in_queue(void);

#endif
