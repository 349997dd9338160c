// For the instruction named, each line is: matrix, thread, element, row, column.
#include "mock_isa.h"

int main(int, char **arguments)
{
    Isa isa(arguments[1]);
    auto print = [&](char matrix, int entries, Position (Isa::*element)(int, int) const) {
        for (int thread = 0; thread < isa.threads; thread++)
            for (int i = 0; i < entries / isa.threads; i++) {
                Position at = (isa.*element)(thread, i);
                std::printf("%c %d %d %d %d\n", matrix, thread, i, at.row, at.column);
            }
    };
    if (isa.family != Isa::wgmma) {
        print('a', isa.m * isa.k, &Isa::a_element);
        print('b', isa.k * isa.n, &Isa::b_element);
    }
    print('c', isa.m * isa.n, &Isa::d_element);
}
