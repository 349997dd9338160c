// The ports that the examples drive, around a combinational unit. Copy this file, and put your own
// unit in the place of stdmm_block. A pipelined one may hold in_ready low, and answer later.
module stdmm_unit (
    input logic clk, rst,
    // A block is taken on a rising edge at which both are high.
    input logic in_valid,
    output logic in_ready,
    // LANES codes, of 16 bits in unit-16 and else 8. Element 0 is lowest. Widen them if need be.
    input logic [255:0] in_a, in_b,
    // unit-16: 0 is bfloat16 and 1 binary16. Otherwise 0 is e4m3, 1 e5m2, and in unit-mx 2 e2m1.
    input logic [1:0] in_a_format, in_b_format,
    input logic [7:0] in_a_scale, in_b_scale,  // e8m0, in unit-mx
    // The first block of a dot product starts from in_c, and the last gives a result.
    input logic in_first, in_last,
    input logic [31:0] in_c,
    output logic out_valid,
    output logic [31:0] out_d,
    // The examples use one accumulator, and always take a result at once.
    input logic in_slot, out_ready,
    output logic out_slot
);
  logic [31:0] c, d;
  assign c = in_first ? in_c : out_d;

  stdmm_block block (.is_binary16(in_a_format[0]), .a(in_a), .b(in_b), .c(c), .d(d));

  assign in_ready = 1;
  assign out_slot = 0;
  always_ff @(posedge clk) begin
    out_valid <= !rst && in_valid && in_last;
    if (in_valid) out_d <= d;
  end
endmodule
