<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with shared memory that holds 4K frames, beside its usual UDP on all interfaces.
     docs/node.md tells when and how to use it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>frames</transport_id>
      <type>SHM</type>
      <maxMessageSize>33554432</maxMessageSize>
      <segment_size>134217728</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>frames</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
