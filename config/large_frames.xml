<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with shared memory that holds two 4K frames, beside its usual UDP on all interfaces.
     docs/node.md tells when and how to use it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>frames</transport_id>
      <type>SHM</type>
      <port_queue_capacity>2048</port_queue_capacity>
      <segment_size>58720256</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
      <!-- The kernel grants no more than net.core.wmem_max and rmem_max. -->
      <sendBufferSize>16777216</sendBufferSize>
      <receiveBufferSize>16777216</receiveBufferSize>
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
