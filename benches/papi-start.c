// Starts PAPI, which reads every PMU of libpfm's and encodes its presets. It prints how many presets it has.
#include <papi.h>
#include <stdio.h>

int main(void) {
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT) return 1;
    PAPI_create_eventset(&(int){PAPI_NULL});
    printf("%d\n", PAPI_query_event(PAPI_TOT_INS) == PAPI_ENOEVNT ? 0 : PAPI_get_component_info(0)->num_preset_events);
}
