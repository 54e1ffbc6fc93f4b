package pattern

import "testing"

func TestOriginsOfTraces(t *testing.T) {
	for trace, want := range map[string]string{
		"échec\nSystem.IO.IOException: plein\n   à Caisse.Reçu.Écrire(String n) dans C:\\a.cs:ligne 3\n   à Caisse.Main()": "System.IO.IOException at Caisse.Reçu.Écrire",
		"失败\nSystem.FormatException: 格式\n   在 Shop.Cart.Add(Int32 id) 位置 C:\\a.cs:行号 4":                                    "System.FormatException at Shop.Cart.Add",
		"x\nA.OuterException: a ---> B.Refused: b\n   위치: Shop.Db.Open()\n   --- 끝 ---\n   위치: Shop.Main()":                "B.Refused at Shop.Db.Open",
		"x\na.Wrap: w\n\tat a.B.c(B.java:1)\n\tSuppressed: a.CloseException\n\t\tat a.R.close(R.java:2)\n" +
			"Verursacht durch: a.Boom: b\n\tat jdk.GeneratedMethodAccessor12.invoke(Unknown Source)": "a.Wrap, a.Boom at jdk.GeneratedMethodAccessor.invoke",
		"/srv/a.js:3\n    return db.open(x)\n    ^\n\nRangeError: no\n    at load (/srv/a.js:3:5)": "RangeError at load",
		"x\ngoroutine 1 [running]:\nruntime/debug.Stack()\n\t/go/stack.go:26 +0x5e\nweb.Recover.func1()\n\t/a/web.go:9 +0x1\npanic({0x1?, 0x2?})\n" +
			"\t/go/panic.go:7 +0x1\nruntime.panicmem(...)\n\t/go/panic.go:2\nshop/db.(*Pool[...]).Get(0x0)\n\t/a/db.go:4 +0x2\n\n" +
			"goroutine 2 [select]:\npanic({0x1})\n\t/go/panic.go:7\nmain.other()\n\t/a/m.go:1": "at db.(*Pool[...]).Get",
		"failed\nshop/db.Open\n\t/a/db.go:4\nmain.main\n\t/a/main.go:9": "at db.Open",
		"Traceback:\n  File \"a.py\", line 1, in get\n    return d.pop(k)\nKeyError: 'ValueError'\n\nDuring handling, another:\n\n" +
			"Traceback:\n  File \"b.py\", line 2, in run\n    raise Gone()\nGone": "KeyError, Gone at a.py get, b.py run",
		"  + Exception Group Traceback:\n  |   File \"m.py\", line 1, in main\n  | ExceptionGroup: e (1 sub-exception)\n  +-+--- 1 ---\n" +
			"    | Traceback:\n    |   File \"j.py\", line 2, in job\n    | OSError: no\n    +---": "ExceptionGroup, OSError at j.py job",
		"/a/cart.rb:7:in 'Cart#add': no (Shop::Full)\n\tfrom /a/main.rb:2:in '<main>'":                                                                  "Shop::Full at cart.rb Cart#add",
		"failed\nNoMethodError (no)\napp/cart.rb:7:in `add'\napp/main.rb:2:in `run'":                                                                    "NoMethodError at cart.rb add",
		"Uncaught TypeError: no in /a/c.php:3\nStack trace:\n#0 /a/i.php(9): Cart->add(5)\n#1 {main}":                                                   "TypeError at Cart->add",
		"thread 'main' panicked at src/cart.rs:3:5:\nno\nstack backtrace:\n   0: rust_begin_unwind":                                                     "at src/cart.rs",
		"thread 'a' panicked at a.rs:2:3:\nno\n   0: <usize as core::Index>::index\n        at /rustc/p.rs:1:1\n   1: shop::add\n        at ./a.rs:2:3": "at shop::add",
		"x\n** (KeyError) no\n    (shop 0.1.0) lib/cart.ex:3: Shop.Cart.add/2":                                                                          "KeyError at Shop.Cart.add",
		"x\nstack traceback:\n\t[C]: in function 'error'\n\tcart.lua:3: in function 'add'":                                                              "at cart.lua add",
		"TypeError: no\nadd@https://a.example/app.js:1:20\nrun@https://a.example/app.js:1:90":                                                           "TypeError at add",
		"crash\n#0  0x00007f in Cart::add (this=0x1) at cart.cc:3\n#1  0x00007e in main () at m.cc:9":                                                   "at Cart::add",
		"x\n#0      Cart.add (package:shop/cart.dart:3:5)":                                                                                              "at Cart.add",
		"report\n  all is well\n  sent to ops (twice)\nError: none":                                                                                     "",
	} {
		if got := originOf(trace); got != want {
			t.Errorf("%q has the origin %q, want %q", trace, got, want)
		}
	}
}

func TestAutoIgnoresColours(t *testing.T) {
	mask := maskWith("auto", "")
	for _, line := range []string{
		"\x1b[2K\x1b[1;32m job \x1b[38;5;9mdone\x1b(B\x1b[m", `job \u001b[32mdone\u001b[0m`, "job #033[32mdone#033[0m",
		"job \x1b]8;;http://a\x1b\\done\x1b]8;;\x07",
	} {
		if got := mask(line); got != "job done" {
			t.Errorf("%q gives %q", line, got)
		}
	}
}
