module github.com/simidx/simidx/bench

go 1.26.0

require (
	github.com/Sumatoshi-tech/codefang v1.0.0-rc.1
	github.com/cespare/xxhash/v2 v2.3.0
	github.com/simidx/simidx v0.0.0
)

require github.com/valyala/fastjson v1.6.10

replace github.com/simidx/simidx => ..
