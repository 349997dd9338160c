// One block of the class unit-16 (clause 7.2), for an equivalence checker: 16 products and a
// binary32 accumulator, in combinational Verilog-2005. It is written to be read, and not to be
// small. stdmm_block.c has the same steps under the same names.
module stdmm_block (
    input wire is_binary16,  // or else the operands are bfloat16
    input wire [255:0] a,    // element 0 is lowest
    input wire [255:0] b,
    input wire [31:0] c,
    output wire [31:0] d
);
  localparam LANES = 16;

  wire [LANES-1:0] negative, infinite, invalid;
  wire [LANES*22-1:0] product;   // each in units of 2^(exponent - 20)
  wire [LANES*13-1:0] exponent;

  genvar lane;
  generate
    for (lane = 0; lane < LANES; lane = lane + 1) begin : lanes  // SPC-NAN
      wire x_infinite, y_infinite, x_nan, y_nan;
      wire signed [12:0] x_exponent, y_exponent;
      wire [10:0] x, y;
      stdmm_block_element read_a (is_binary16, a[16*lane+:15], x_infinite, x_nan, x_exponent, x);
      stdmm_block_element read_b (is_binary16, b[16*lane+:15], y_infinite, y_nan, y_exponent, y);
      assign product[22*lane+:22] = x * y;
      assign negative[lane] = a[16*lane+15] ^ b[16*lane+15];
      assign exponent[13*lane+:13] = x_exponent + y_exponent;
      assign infinite[lane] = x_infinite | y_infinite;
      assign invalid[lane] = x_nan | y_nan | infinite[lane] & ~(x[10] & y[10]);
    end
  endgenerate

  integer k;
  reg signed [12:0] window;
  reg [12:0] distance;
  reg [40:0] cut, sum;  // in units of 2^(window - 34)
  always @* begin
    window = -13'sd2048;
    for (k = 0; k < LANES; k = k + 1)  // BLK-EXPONENT
      if ($signed(exponent[13*k+:13]) > window) window = exponent[13*k+:13];
    sum = 0;
    for (k = 0; k < LANES; k = k + 1) begin  // BLK-CUT
      distance = window - exponent[13*k+:13];
      cut = {5'd0, product[22*k+:22], 14'd0} >> distance;
      sum = negative[k] ? sum - cut : sum + cut;
    end
  end

  wire [40:0] magnitude = sum[40] ? -sum : sum;
  wire [7:0] field = c[30:23];
  wire signed [12:0] addend_exponent, sum_exponent;
  wire [44:0] addend_significand, sum_significand;
  wire [31:0] finite;
  stdmm_block_normalised #(45) read_c (
      {21'd0, |field, c[22:0]}, {5'd0, field | {7'd0, ~|field}} - 13'd150,
      addend_exponent, addend_significand);
  stdmm_block_normalised #(45) read_sum (
      {4'd0, magnitude}, window - 13'd34, sum_exponent, sum_significand);
  stdmm_block_accumulate add (
      c[31], addend_exponent, addend_significand, sum[40], sum_exponent, sum_significand, finite);

  wire plus_infinity = c == 32'h7f800000 || |(infinite & ~negative);
  wire minus_infinity = c == 32'hff800000 || |(infinite & negative);
  wire nan = c[30:0] > 31'h7f800000 || |invalid;
  assign d = nan || plus_infinity && minus_infinity ? 32'h7fc00000
           : plus_infinity || minus_infinity ? {minus_infinity, 31'h7f800000} : finite;
endmodule

// magnitude * 2^unit, with its leading bit moved to the top. The exponent of zero is -1024.
module stdmm_block_normalised #(
    parameter BITS = 45
) (
    input wire [BITS-1:0] magnitude,
    input wire signed [12:0] unit,
    output reg signed [12:0] exponent,
    output reg [BITS-1:0] significand
);
  integer step;
  always @* begin
    significand = magnitude;
    exponent = unit + (BITS[12:0] - 13'd1);
    for (step = 1 << $clog2(BITS) - 1; step > 0; step = step / 2)
      if (significand >> (BITS - step) == 0) begin
        significand = significand << step;
        exponent = exponent - step[12:0];
      end
    if (magnitude == 0) exponent = -13'sd1024;
  end
endmodule

// FMT-DECODE, for a code without its sign.
module stdmm_block_element (
    input wire is_binary16,
    input wire [14:0] code,
    output wire infinite,
    output wire nan,
    output wire signed [12:0] exponent,
    output wire [10:0] significand
);
  wire [7:0] field = is_binary16 ? {3'd0, code[14:10]} : code[14:7];
  wire [9:0] fraction = is_binary16 ? code[9:0] : {code[6:0], 3'd0};
  wire is_top = field == (is_binary16 ? 8'd31 : 8'd255);
  wire [12:0] unit = {5'd0, field | {7'd0, ~|field}} - (is_binary16 ? 13'd25 : 13'd137);
  assign infinite = is_top && fraction == 0;
  assign nan = is_top && fraction != 0;
  stdmm_block_normalised #(11) by_value ({|field, fraction}, unit, exponent, significand);
endmodule

// BLK-ACCUMULATE, BLK-OVERFLOW, SPC-ZERO: the code of the rounded sum of two finite values.
module stdmm_block_accumulate (
    input wire x_negative,
    input wire signed [12:0] x_exponent,
    input wire [44:0] x,
    input wire y_negative,
    input wire signed [12:0] y_exponent,
    input wire [44:0] y,
    output wire [31:0] code
);
  wire swap = y_exponent > x_exponent || y_exponent == x_exponent && y > x;
  wire [44:0] larger = swap ? y : x, smaller = swap ? x : y;
  wire [12:0] gap = swap ? y_exponent - x_exponent : x_exponent - y_exponent;
  wire [44:0] shifted = smaller >> gap;
  wire [45:0] moved = {1'b0, shifted[44:1], shifted[0] | (shifted << gap != smaller)};
  wire [45:0] total = x_negative == y_negative ? {1'b0, larger} + moved : {1'b0, larger} - moved;

  wire signed [12:0] sum_exponent;
  wire [45:0] sum;
  stdmm_block_normalised #(46) read_total (
      total, (swap ? y_exponent : x_exponent) - 13'd44, sum_exponent, sum);

  wire signed [12:0] exponent = sum_exponent < -13'sd126 ? -13'sd126 : sum_exponent;
  wire [12:0] tininess = exponent - sum_exponent;
  wire [70:0] placed = {sum, 25'd0} >> (tininess > 25 ? 13'd25 : tininess);
  wire [23:0] kept = placed[70:47];
  wire up = placed[46] & (kept[0] | (|placed[45:0]));
  wire [31:0] rank = {exponent[8:0] + 9'd126, 23'd0} + {8'd0, kept} + {31'd0, up};
  assign code = rank == 0 ? 0 : {swap ? y_negative : x_negative,
                                 rank > 32'h7f800000 ? 31'h7f800000 : rank[30:0]};
endmodule
