// Calls each function of the package that the scoreboard does not, once, inside the bench.
module package_checks;
  import stdmm_pkg::*;
  stdmm_codes_t a, elements, scales;
  stdmm_long_codes_t x, random;
  int unsigned d, g;
  longint unsigned wide;
  int status;

  initial begin
    a[0] = 'h4040;
    status = stdmm_dot("exact", "bfloat16", "bfloat16", a, a, 1, 'h3f800000, d);
    $display("3 * 3 + 1: %0d %h", status, d);
    status = stdmm_dot("exact", "bfloat16", "bfloat16", a, a, 257, 0, d);
    $display("too long: %s", stdmm_status_text(status));
    x[0] = 64'h4008000000000000;
    status = stdmm_dot_into("blocked", "binary64", "binary64", "binary64", x, x, a, a, 1, 0, wide);
    $display("3 * 3: %0d %h", status, wide);
    status = stdmm_convert("binary32", "e4m3", "stochastic", 0, 2, 3, 'h3f840000, wide);
    $display("1 + 1/32: %0d %0h", status, wide);
    g = 'h40000000;
    status = stdmm_quantize("binary64", "nvfp4", "floor", "rne", 0, random, x, 1, elements, scales, g);
    $display("3 in nvfp4: %0d %0h %0h %h", status, elements[0], scales[0], g);
  end
endmodule

bind bench package_checks checks ();
