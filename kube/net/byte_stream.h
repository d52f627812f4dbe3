#pragma once

#include <string_view>

#include <absl/status/status.h>

namespace muster::kube {

// A two-way stream of bytes: a socket, or a layer such as TLS over another stream. Loop thread only.
// Destroying it closes it, and must not happen inside a call to its listener.
class ByteStream {
 public:
  class Listener {
   public:
    virtual void OnOpen() = 0;
    virtual void OnBytes(std::string_view bytes) = 0;
    // The last call. `why` is OK if the peer closed the stream in good order.
    virtual void OnClosed(const absl::Status& why) = 0;

   protected:
    ~Listener() = default;
  };

  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  // Neither of these calls the listener before it returns.
  virtual void Open(Listener& listener) = 0;
  // After OnOpen. Takes all of `bytes`.
  virtual void Write(std::string_view bytes) = 0;

  // Whether the TLS handshake agreed on HTTP/2.
  virtual bool SpeaksHttp2() const { return false; }
};

}  // namespace muster::kube
