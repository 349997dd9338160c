/* No device model. `stdmm kit --model` writes this file anew. */
#include "model.h"

const model *stdmm_models(void)
{
    static const model models[] = {{NULL, NULL, 0}};
    return models;
}
